import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.shared.neural.dropout import apply_dropout
from bioinfuse.shared.neural.loading import load_pretrained
from bioinfuse.shared.neural.masking import MaskedLanguageModel
from bioinfuse.shared.neural.packing import assign_slots, move_batch, pack_batch
from tests.support.tiny_bert import write_tiny_model


def load_model(model_directory):
    return load_pretrained(model_directory, "tiny", with_mlm_head=True)


@pytest.mark.parametrize("architecture", ["bert", "distilbert", "modernbert", "roberta"])
@pytest.mark.parametrize("static_shapes", [False, True])
def test_packed_loss_and_gradients_match_reference(tmp_path, architecture, static_shapes):
    reference = transformers.AutoModelForMaskedLM.from_pretrained(
        write_tiny_model(tmp_path, architecture)
    ).eval()
    pretrained, rng = load_model(tmp_path), np.random.default_rng(0)
    lengths, labels = np.array([14, 3, 9, 5, 6, 40, 30, 4, 4]), torch.arange(5, 14)
    sequences = [rng.integers(5, 60, length) for length in lengths]
    logits = torch.stack([reference(input_ids=torch.from_numpy(ids)[None]).logits[0, 1] for ids in sequences])
    expected = torch.nn.functional.cross_entropy(logits, labels)
    outputs = lengths.cumsum() - lengths + 1
    batch = pack_batch(np.concatenate(sequences), lengths, outputs, static_shapes=static_shapes)
    logits = MaskedLanguageModel(pretrained).compute_logits(move_batch(batch, pretrained.model.device))
    loss = torch.nn.functional.cross_entropy(logits[: len(labels)].cpu(), labels)
    loss.backward()
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)
    for actual, expected_parameter in zip(pretrained.model.parameters(), reference.parameters(), strict=True):
        torch.testing.assert_close(actual.grad.cpu(), expected_parameter.grad, atol=1e-4, rtol=1e-3)


@given(st.lists(st.integers(1, 20), min_size=1, max_size=12))
def test_each_sequence_has_its_own_slots_in_one_row(lengths):
    slots = assign_slots(np.array(lengths), 20)
    assert len(set(slots)) == sum(lengths)
    for sequence in np.split(slots, np.cumsum(lengths)[:-1]):
        assert sequence[0] // 20 == sequence[-1] // 20 and (np.diff(sequence) == 1).all()


def test_static_batches_have_few_shapes():
    rng, shapes = np.random.default_rng(0), set()
    for _ in range(100):
        lengths = rng.integers(5, 60, 128)
        outputs = np.flatnonzero(rng.random(lengths.sum()) < 0.15)
        batch = pack_batch(np.ones(lengths.sum(), int), lengths, outputs, static_shapes=True)
        shapes.add(tuple(values.shape for values in batch.values()))
    assert len(shapes) <= 10


def test_dropout_has_expected_rate_and_mean():
    torch.manual_seed(0)
    dropped = apply_dropout(torch.ones(401, 499), 0.1)
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.003)
    assert dropped.mean() == pytest.approx(1, abs=0.004)
