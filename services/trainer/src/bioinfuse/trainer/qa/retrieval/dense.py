"""Dense retrieval: the cosine of mean-pooled sentence embeddings."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from bioinfuse.shared.neural.devices import enable_autocast
from bioinfuse.shared.neural.loading import PretrainedModel
from bioinfuse.shared.neural.packing import PackedEncoder
from bioinfuse.trainer.qa.retrieval.bm25 import FloatArray

MAX_TOKENS = 96
_BATCH_SIZE = 128


class DenseEncoder:
    def __init__(self, pretrained: PretrainedModel) -> None:
        self.pretrained, self._encoder = pretrained, PackedEncoder(pretrained)
        pretrained.tokenizer.truncation_side = "left"  # a vignette ends with its question

    def embed_texts(
        self, texts: Sequence[str], progress: Callable[[float], None] = lambda _: None
    ) -> FloatArray:
        """Return unit vectors of shape (texts, hidden size)."""
        vectors = np.empty((len(texts), self.pretrained.model.config.hidden_size), np.float32)
        max_length = min(MAX_TOKENS, self.pretrained.max_tokens)
        for start in range(0, len(texts), _BATCH_SIZE):
            batch = list(texts[start : start + _BATCH_SIZE])
            sequences = self.pretrained.tokenizer(batch, truncation=True, max_length=max_length)["input_ids"]
            ends = np.cumsum([len(sequence) for sequence in sequences])
            with torch.no_grad(), enable_autocast():
                states = self._encoder(sequences, range(ends[-1])).float().cpu().numpy()
            sums = np.add.reduceat(states, np.r_[0, ends[:-1]])
            vectors[start : start + _BATCH_SIZE] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
            progress(start / len(texts))
        return vectors


def compute_relevance(queries: FloatArray, keys: FloatArray) -> FloatArray:
    """Return shape (queries, keys), from 0 to 1. Squaring suppresses the cosines of unrelated texts."""
    relevance: FloatArray = np.square(np.maximum(queries @ keys.T, 0))
    return relevance
