import json
import shutil
from functools import partial

import numpy as np
import pytest
import torch

from bioinfuse.shared.errors import Interrupted
from bioinfuse.shared.neural.distributed import run_on_ranks
from bioinfuse.shared.neural.loading import load_pretrained
from bioinfuse.shared.neural.masking import MaskedLanguageModel, MaskingLoss
from bioinfuse.shared.neural.token_store import TokenStore
from bioinfuse.shared.neural.training import TrainingConfig
from bioinfuse.trainer.pretraining.corpus import read_corpus
from bioinfuse.trainer.pretraining.parent_ranking import HeldOutTerms
from bioinfuse.trainer.pretraining.sentences import Sentence
from bioinfuse.trainer.pretraining.term_masking import find_maskable_spans, locate_terms, select_term_spans
from bioinfuse.trainer.pretraining.training import load_and_pretrain, pretrain_model
from tests.support.tiny_bert import make_hierarchy_corpus, write_tiny_model


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("tiny"))


def load_model(model_directory):
    return load_pretrained(model_directory, "tiny", with_mlm_head=True)


def mask_sentences(model, sentences, directory, *, whole_terms):
    texts = ((sentence.text, find_maskable_spans(sentence)) for sentence in sentences)
    store = TokenStore(texts, model.tokenizer, 128, directory)
    loss = MaskingLoss(model, store, partial(select_term_spans, store) if whole_terms else None)
    return loss.build_batch(range(len(store)), np.random.default_rng(0), slice(None), static_shapes=False)


def test_token_masking_has_bert_rates(model_directory, tmp_path):
    model = MaskedLanguageModel(load_model(model_directory))
    batch = mask_sentences(model, [Sentence("thing1 is a kind1 " * 5)] * 500, tmp_path, whole_terms=False)
    input_ids = batch["input_ids"][batch["outputs"]]
    assert len(input_ids) / 10_000 == pytest.approx(0.15, abs=0.01)
    assert np.mean(input_ids == model.tokenizer.mask_token_id) == pytest.approx(0.8, abs=0.03)
    assert np.mean(input_ids == batch["labels"]) == pytest.approx(0.1, abs=0.03)
    assert min(batch["labels"]) > 4


def test_whole_terms_are_masked(model_directory, tmp_path):
    (tmp_path / "corpus.txt").write_text("thing1 kind1 is a good kind2\n" * 30)
    model = MaskedLanguageModel(load_model(model_directory))
    batch = mask_sentences(model, read_corpus([tmp_path / "corpus.txt"]), tmp_path, whole_terms=True)
    assert {model.tokenizer.decode(ids[1:-1]) for ids in batch["input_ids"].reshape(30, -1)} == {
        "[MASK] [MASK] is a good kind2",
        "thing1 kind1 is a [MASK] [MASK]",
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lung cancer is a cancer", ((0, 11), (17, 23))),
        ("cancer includes lung cancer", ((16, 27), (0, 6))),
        ("precancerous or not, cancer includes lung cancer", ((37, 48), (21, 27))),
    ],
)
def test_terms_are_located_in_either_order(text, expected):
    assert locate_terms(Sentence(text, "is_a", "lung cancer", "cancer")) == expected


def test_no_retained_sentence_reveals_a_held_out_parent():
    corpus = make_hierarchy_corpus()
    for index, (_, _, term, parent, _) in enumerate(list(corpus)):
        corpus += [
            Sentence(f"{term} is defined as A {parent}.", "definition", term, f"A {parent}."),
            Sentence(f"{term} has synonym alias{index}", "synonym", term, f"alias{index}"),
            Sentence(f"Alias{index} is part of {parent}", "part_of", f"Alias{index}", parent),
            Sentence(f"One {parent} is the {term.upper()}."),
        ]
    held_out = HeldOutTerms(corpus, 30, seed=0)
    assert len(held_out.queries) == 30
    assert sum(map(held_out.is_revealed_by, corpus)) == 30 * 5


def test_random_head_has_no_score_before(tmp_path):
    pretrained = load_model(write_tiny_model(tmp_path, with_mlm_head=False))
    parents = pretrain_model(pretrained, make_hierarchy_corpus(), TrainingConfig(max_steps=1))[
        "held_out_parents"
    ]
    assert parents["before"] is None and parents["after"]


def test_pretraining_learns_held_out_parents(model_directory):
    corpus = make_hierarchy_corpus()
    config = TrainingConfig(epochs=8, learning_rate=3e-3)
    parents = pretrain_model(load_model(model_directory), corpus, config, masking="terms", held_out_terms=30)[
        "held_out_parents"
    ]
    assert parents["before"]["accuracy"] < 0.35 and parents["after"]["accuracy"] > 0.8


class InterruptingCallback:
    """Requests a stop after `steps` steps, and stores checkpoints in `checkpoint_directory`."""

    def __init__(self, checkpoint_directory, steps):
        self.checkpoint_directory, self.steps, self.notes = checkpoint_directory, steps, []

    @property
    def stopping(self):
        return len(self.notes) == self.steps

    def progress(self, fraction, note=""):
        self.notes.append(note)

    def log(self, text):
        assert "step 7" in text

    def save_checkpoint(self, model_directory):
        shutil.copytree(model_directory, self.checkpoint_directory)

    def checkpoint(self):
        return self.checkpoint_directory if self.checkpoint_directory.exists() else None


def test_resumed_run_equals_uninterrupted_run(model_directory, tmp_path):
    def run_pretraining(callback):
        pretrained = load_model(model_directory)
        metrics = pretrain_model(
            pretrained, make_hierarchy_corpus()[:80], TrainingConfig(3, 16, 1e-3), callback=callback
        )
        return pretrained.model.state_dict(), metrics["losses"]

    with pytest.raises(Interrupted):
        run_pretraining(InterruptingCallback(tmp_path / "checkpoint", steps=7))
    second = InterruptingCallback(tmp_path / "checkpoint", steps=None)
    (resumed, losses), (uninterrupted, expected) = run_pretraining(second), run_pretraining(None)
    assert second.notes[0].startswith("step 8, loss") and second.notes[0].endswith("left")
    assert losses == expected
    torch.testing.assert_close(resumed, uninterrupted, atol=0, rtol=0)


def test_a_batch_without_a_mask_is_skipped(model_directory):
    metrics = pretrain_model(load_model(model_directory), [Sentence("good")], TrainingConfig(epochs=20))
    assert 0 < len(metrics["losses"]) < 20 and np.isfinite(metrics["losses"]).all()


@pytest.fixture
def load_without_dropout(model_directory, tmp_path):
    path = shutil.copytree(model_directory, tmp_path / "model") / "config.json"
    rates = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    path.write_text(json.dumps(json.loads(path.read_text()) | rates))
    return partial(load_pretrained, path.parent, "tiny", with_mlm_head=True)


def test_two_processes_stop_resume_and_match_one(load_without_dropout, tmp_path):
    """With three sentences in a batch, some steps have no target on one rank, and some on neither."""
    run_training = partial(
        load_and_pretrain, load_without_dropout, make_hierarchy_corpus()[:60], TrainingConfig(2, 3, 1e-3)
    )
    with pytest.raises(Interrupted):
        run_on_ranks(
            partial(run_training, callback=InterruptingCallback(tmp_path / "state", 7)), run_training, 2
        )
    _, metrics = run_on_ranks(
        partial(run_training, callback=InterruptingCallback(tmp_path / "state", None)), run_training, 2
    )
    assert metrics["losses"] == pytest.approx(run_training()[1]["losses"], abs=0.02)


@pytest.mark.slow
def test_compiled_training_matches_eager(load_without_dropout):
    eager, compiled = (
        pretrain_model(
            load_without_dropout(), make_hierarchy_corpus(), TrainingConfig(1, 64, 1e-3, compile=flag)
        )
        for flag in (False, True)
    )
    assert compiled["losses"] == pytest.approx(eager["losses"], abs=0.02)
