"""A corpus tokenized once into memory-mapped files, so that it may be larger than memory."""

from collections.abc import Iterable, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np

from bioinfuse.shared.neural.packing import IntArray, compute_position_ids

type Span = tuple[int, int]  # start and end

_CHUNK_SIZE = 4096
_MAX_CHARACTERS_PER_TOKEN = 50


def find_token_span(offsets: Sequence[Span], characters: Span) -> Span:
    """Return the range of the tokens that overlap `characters`. `offsets` are the tokens' characters."""
    start, end = characters
    tokens = [index for index, (left, right) in enumerate(offsets) if left < end and right > start]
    return (tokens[0], tokens[-1] + 1) if tokens else (0, 0)


class TokenStore:
    def __init__(
        self, texts: Iterable[tuple[str, Sequence[Span]]], tokenizer: Any, max_tokens: int, directory: Path
    ) -> None:
        """Write `texts` (at least one) to `directory`. Each has the same number of character spans."""
        paths, token_count = [directory / name for name in ("ids", "starts", "spans")], 0
        with paths[0].open("wb") as ids, paths[1].open("wb") as starts, paths[2].open("wb") as spans:
            starts.write(np.int64(0).tobytes())
            for chunk in batched(texts, _CHUNK_SIZE):
                has_spans = bool(chunk[0][1])
                encoded = tokenizer(
                    [text[: _MAX_CHARACTERS_PER_TOKEN * max_tokens] for text, _ in chunk],
                    truncation=True,
                    max_length=max_tokens,
                    return_offsets_mapping=has_spans,
                    return_attention_mask=False,
                    return_token_type_ids=False,
                )
                ends = token_count + np.cumsum(list(map(len, encoded["input_ids"])), dtype=np.int64)
                token_count = int(ends[-1])
                ids.write(np.fromiter(chain.from_iterable(encoded["input_ids"]), np.int32).tobytes())
                starts.write(ends.tobytes())
                if has_spans:
                    token_spans = [
                        [find_token_span(offsets, span) for span in text_spans]
                        for (_, text_spans), offsets in zip(chunk, encoded["offset_mapping"], strict=True)
                    ]
                    spans.write(np.array(token_spans, np.int16).tobytes())
        self._ids = np.asarray(np.memmap(paths[0], np.int32, "r"))
        self._starts = np.asarray(np.memmap(paths[1], np.int64, "r"))
        values = np.memmap(paths[2], np.int16, "r") if paths[2].stat().st_size else np.empty(0, np.int16)
        self.spans = np.asarray(values).reshape(len(self), len(values) // (2 * len(self)), 2)  # of tokens

    def __len__(self) -> int:
        return len(self._starts) - 1

    def get_sequences(self, rows: IntArray) -> tuple[IntArray, IntArray]:
        """Return the concatenated token ids of `rows`, and their lengths."""
        starts = self._starts[rows]
        lengths = self._starts[rows + 1] - starts
        return self._ids[np.repeat(starts, lengths) + compute_position_ids(lengths)].astype(np.int64), lengths
