"""Masked language modelling (MLM): token masking and the loss on the masked positions."""

from collections.abc import Callable, Sequence

import numpy as np
from torch import Tensor, nn

from bioinfuse.shared.neural.loading import PretrainedModel
from bioinfuse.shared.neural.packing import (
    DeviceBatch,
    HostBatch,
    IntArray,
    PackedEncoder,
    compute_position_ids,
    pack_batch,
    pad_array,
)
from bioinfuse.shared.neural.token_store import TokenStore

MASK_RATE = 0.15

# Returns shape (sequences, 2): the range of tokens to mask in each sequence. It may be empty.
type SpanSelector = Callable[[IntArray, np.random.Generator], IntArray]


class MaskedLanguageModel:
    def __init__(self, pretrained: PretrainedModel, max_tokens: int = 128) -> None:
        self.tokenizer, self.max_tokens = pretrained.tokenizer, min(max_tokens, pretrained.max_tokens)
        self.head = nn.Sequential(*map(pretrained.model.get_submodule, pretrained.architecture.head))
        self._packed_encoder = PackedEncoder(pretrained)

    def compute_logits(self, batch: DeviceBatch) -> Tensor:
        """Return shape (outputs, vocabulary). The head, 20% of BERT's cost, skips unmasked positions."""
        logits: Tensor = self.head(self._packed_encoder.encode_batch(batch))
        return logits


class MaskingLoss:
    """The `StagedLoss` of MLM on the sequences in `store`."""

    def __init__(
        self, model: MaskedLanguageModel, store: TokenStore, select_spans: SpanSelector | None = None
    ) -> None:
        self._model, self._store, self._select_spans = model, store, select_spans
        self._mask_id, self._vocabulary_size = model.tokenizer.mask_token_id, len(model.tokenizer)

    def build_batch(
        self, indices: Sequence[int], rng: np.random.Generator, shard: slice, *, static_shapes: bool
    ) -> HostBatch | None:
        """Apply BERT's masking: select 15% of tokens, then mask 80%, randomize 10% and keep 10% of them.

        In a sequence with a selected span, exactly that span is masked instead. A sequence with no selected
        token does not contribute to the loss, and is omitted.
        """
        rows = np.array(indices)
        labels, lengths = self._store.get_sequences(rows)
        sequences, positions = np.repeat(np.arange(len(rows)), lengths), compute_position_ids(lengths)
        selection_draws, draws = rng.random((2, len(labels)))
        is_selected = (selection_draws < MASK_RATE) & (positions > 0) & (positions < lengths[sequences] - 1)
        if self._select_spans:
            starts, ends = self._select_spans(rows, rng)[sequences].T
            is_selected = np.where(starts < ends, (positions >= starts) & (positions < ends), is_selected)
            draws[starts < ends] = 0
        random_ids = rng.integers(self._vocabulary_size, size=len(labels))
        ids = np.where(is_selected & (draws < 0.9), np.where(draws < 0.8, self._mask_id, random_ids), labels)
        is_used = np.zeros(len(rows), np.bool_)
        is_used[shard] = np.bincount(sequences[is_selected], minlength=len(rows))[shard] > 0
        if not is_used.any():
            return None
        is_kept = is_used[sequences]
        outputs = np.flatnonzero(is_selected[is_kept])
        batch = pack_batch(ids[is_kept], lengths[is_used], outputs, static_shapes=static_shapes)
        weights = np.full(len(outputs), 1 / is_selected.sum(), np.float32)
        size = len(batch["outputs"])
        return batch | {
            "labels": pad_array(labels[is_kept][outputs], size),
            "weights": pad_array(weights, size),
        }

    def compute_loss(self, batch: DeviceBatch) -> Tensor:
        logits = self._model.compute_logits(batch).float()
        return (
            nn.functional.cross_entropy(logits, batch["labels"], reduction="none") * batch["weights"]
        ).sum()
