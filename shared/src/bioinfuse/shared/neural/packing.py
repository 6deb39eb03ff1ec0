"""Sequence packing: runs a batch through a transformers encoder without padding.

The sequences are concatenated into one row, so the linear layers process no padding. Only attention depends
on sequence boundaries: it regroups the tokens into short rows with a block-diagonal mask.

For CUDA graphs a batch can have static shapes instead. Its tokens then stay in those rows, and each dimension
is rounded up, so that a training run has only a few distinct shapes.
"""

from bisect import bisect_left, insort
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AttentionInterface

from bioinfuse.shared.neural.dropout import apply_dropout, replace_dropout_modules
from bioinfuse.shared.neural.loading import PretrainedModel

type IntArray = NDArray[np.int64]
type HostBatch = dict[str, NDArray[Any]]
type DeviceBatch = dict[str, Tensor]

_MIN_STATIC_WIDTH = 64


@dataclass(frozen=True)
class Packing:
    mask: Tensor  # (rows, 1, width, width): 0 within a sequence, else −∞
    # Both are None if the tokens are already in rows.
    tokens: Tensor | None  # (rows × width,): the token index in each slot; 0 in unused slots
    slots: Tensor | None  # (tokens,): each token's slot


def round_up_size(size: int, significant_bits: int) -> int:
    unit = 1 << max(size.bit_length() - significant_bits, 0)
    return -(-size // unit) * unit


def pad_array(values: NDArray[Any], size: int) -> NDArray[Any]:
    padded = np.zeros(size, values.dtype)
    padded[: len(values)] = values
    return padded


def compute_position_ids(lengths: IntArray) -> IntArray:
    positions: IntArray = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    return positions


def assign_slots(lengths: IntArray, width: int) -> IntArray:
    """Return each token's index in flattened rows of `width`, filled by best-fit decreasing."""
    free_rows: list[tuple[int, int]] = []  # (free slots, row), ascending
    starts, sizes = [0] * len(lengths), lengths.tolist()
    for sequence in np.argsort(-lengths, kind="stable").tolist():
        index = bisect_left(free_rows, (sizes[sequence], 0))
        free, row = free_rows.pop(index) if index < len(free_rows) else (width, len(free_rows))
        starts[sequence] = (row + 1) * width - free
        insort(free_rows, (free - sizes[sequence], row))
    slots: IntArray = np.repeat(starts, lengths) + compute_position_ids(lengths)
    return slots


def pack_batch(
    ids: NDArray[Any],
    lengths: IntArray,
    output_positions: IntArray,
    token_types: NDArray[Any] | None = None,
    *,
    static_shapes: bool = False,
) -> HostBatch:
    """Return the input of `PackedEncoder.encode_batch`. `ids` are the concatenated sequences.

    With `static_shapes`, `output_positions` is padded, and the caller gives the extra outputs no weight.
    """
    width = int(lengths.max())
    width = max(_MIN_STATIC_WIDTH, 1 << (width - 1).bit_length()) if static_shapes else width
    slots = assign_slots(lengths, width)
    row_count = int(slots.max()) // width + 1
    row_count = round_up_size(row_count, 4) if static_shapes else row_count

    def scatter_to_slots(values: NDArray[Any]) -> IntArray:
        scattered = np.zeros(row_count * width, np.int64)
        scattered[slots] = values
        return scattered

    inputs = {"input_ids": ids, "position_ids": compute_position_ids(lengths)}
    inputs |= {} if token_types is None else {"token_type_ids": token_types}
    sequence_ids = scatter_to_slots(np.repeat(np.arange(1, len(lengths) + 1), lengths))
    batch: HostBatch = {"sequence_ids": sequence_ids.reshape(-1, 1, width)}
    if static_shapes:
        outputs = pad_array(slots[output_positions], round_up_size(len(output_positions), 3))
        return (
            batch | {name: scatter_to_slots(values) for name, values in inputs.items()} | {"outputs": outputs}
        )
    batch |= {"tokens": scatter_to_slots(np.arange(len(slots))), "slots": slots, "outputs": output_positions}
    return batch | {name: values.astype(np.int64, copy=False) for name, values in inputs.items()}


def move_batch(batch: HostBatch, device: torch.device) -> DeviceBatch:
    return {name: torch.from_numpy(values).to(device) for name, values in batch.items()}


def _compute_packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packing: Packing,
    scaling: float,
    dropout: float = 0.0,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Map `query`, `key` and `value` of shape (1, heads, tokens, size) to (1, tokens, heads, size)."""
    rows, _heads, width, _width = packing.mask.shape

    def group_into_rows(tensor: Tensor) -> Tensor:
        tensor = tensor.squeeze(0).transpose(0, 1)
        tensor = tensor if packing.tokens is None else tensor.index_select(0, packing.tokens)
        return tensor.reshape(rows, width, *tensor.shape[1:]).transpose(1, 2)

    query, key, value = group_into_rows(query), group_into_rows(key), group_into_rows(value)
    mask = packing.mask.to(query.dtype)
    if sliding_window is not None and sliding_window < width:
        offsets = torch.arange(width, device=mask.device)
        mask = mask.masked_fill((offsets[:, None] - offsets).abs() >= sliding_window, -torch.inf)
    if dropout and query.device.type == "cpu":
        weights = torch.add(mask, query @ key.transpose(2, 3), alpha=scaling).softmax(-1)
        attended = apply_dropout(weights, dropout) @ value
    else:
        attended = nn.functional.scaled_dot_product_attention(query, key, value, mask, dropout, scale=scaling)
    attended = attended.transpose(1, 2).flatten(0, 1)
    return (attended if packing.slots is None else attended.index_select(0, packing.slots)).unsqueeze(0), None


AttentionInterface.register("packed", _compute_packed_attention)


class PackedEncoder:
    """Switches a model to packed attention. Its weights and saved files stay those of the standard model."""

    def __init__(self, pretrained: PretrainedModel) -> None:
        self._encoder, self._architecture = pretrained.model.base_model, pretrained.architecture
        self._has_token_types = getattr(self._encoder.config, "type_vocab_size", 0) > 1
        self._encoder.config._attn_implementation = "packed"
        replace_dropout_modules(pretrained.model)

    def __call__(
        self,
        sequences: Sequence[Sequence[int]],
        output_positions: Sequence[int],
        token_types: Sequence[int] = (),
    ) -> Tensor:
        """Return the last hidden states at `output_positions`, which index the concatenated `sequences`."""
        batch = pack_batch(
            np.fromiter(chain.from_iterable(sequences), np.int64),
            np.array([len(sequence) for sequence in sequences]),
            np.array(output_positions, np.int64),
            np.array(token_types) if len(token_types) else None,
        )
        return self.encode_batch(move_batch(batch, self._encoder.device))

    def encode_batch(self, batch: DeviceBatch) -> Tensor:
        """Return shape (outputs, hidden size) for a batch from `pack_batch`, without a device sync."""
        sequence_ids, output_index = batch["sequence_ids"], batch["outputs"]
        mask = torch.where(sequence_ids.unsqueeze(-1) == sequence_ids.unsqueeze(-2), 0.0, -torch.inf)
        if torch.is_autocast_enabled(mask.device.type):
            mask = mask.to(torch.get_autocast_dtype(mask.device.type))
        arguments = {
            "input_ids": batch["input_ids"][None],
            "position_ids": batch["position_ids"][None] + self._architecture.first_position,
            "packing": Packing(mask, batch.get("tokens"), batch.get("slots")),
        }
        if self._has_token_types and "token_type_ids" in batch:
            arguments["token_type_ids"] = batch["token_type_ids"][None]
        if self._architecture.last_attention_output is None:
            return cast(Tensor, self._encoder(**arguments)[0][0].index_select(0, output_index))
        name = self._architecture.last_attention_output.format(
            last=self._encoder.config.num_hidden_layers - 1
        )
        with self._encoder.get_submodule(name).register_forward_pre_hook(
            lambda _, tensors: tuple(tensor.index_select(1, output_index) for tensor in tensors)
        ):
            return cast(Tensor, self._encoder(**arguments)[0][0])
