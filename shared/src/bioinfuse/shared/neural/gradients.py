"""The forward and backward pass of a training step: eager, or replayed from CUDA graphs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn

from bioinfuse.shared.neural.devices import enable_autocast
from bioinfuse.shared.neural.distributed import get_rank, get_rank_count, is_any_rank_true
from bioinfuse.shared.neural.packing import DeviceBatch, HostBatch, move_batch

MAX_GRADIENT_NORM = 1.0
MAX_GRAPHS = 64  # batches of further shapes run eagerly
_ALIGNMENT = 64  # elements; the fused optimizer's vectorized kernel needs aligned gradients

# Returns the mean loss of the examples at the given indices, or None if they have no training target.
type LossFunction = Callable[[Sequence[int], np.random.Generator], Tensor | None]


@runtime_checkable
class StagedLoss(Protocol):
    """A loss in a host stage and a device stage. Only such a loss can be captured in a CUDA graph."""

    def build_batch(
        self, indices: Sequence[int], rng: np.random.Generator, shard: slice, *, static_shapes: bool
    ) -> HostBatch | None:
        """Return the arrays of `indices[shard]`, or None if they have no training target."""

    def compute_loss(self, batch: DeviceBatch) -> Tensor:
        """Return the shard's term of the whole batch's mean loss, without a device sync."""


class _CapturedStep(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: DeviceBatch


class GradientComputer:
    """All gradients are views of one buffer, which is zeroed, reduced and clipped by one kernel each."""

    def __init__(self, model: nn.Module, loss: LossFunction | StagedLoss, *, use_graphs: bool) -> None:
        parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        sizes = [-(-parameter.numel() // _ALIGNMENT) * _ALIGNMENT for parameter in parameters]
        self._buffer = parameters[0].new_zeros(sum(sizes) + 1)  # the last element is the loss
        for parameter, view in zip(parameters, self._buffer[:-1].split(sizes), strict=True):
            parameter.grad = view[: parameter.numel()].view_as(parameter)
        self._loss, self._graphs = loss, dict[object, _CapturedStep]()
        self._use_graphs = use_graphs and self._buffer.is_cuda
        if self._use_graphs:
            self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def compute_step(self, indices: Sequence[int], rng: np.random.Generator) -> Tensor | None:
        """Set the clipped gradients of the batch and return its loss, or None if no rank has a target."""
        self._buffer.zero_()
        shard = slice(get_rank(), None, get_rank_count())
        if isinstance(self._loss, StagedLoss):
            batch = self._loss.build_batch(indices, rng, shard, static_shapes=self._use_graphs)
            has_target = batch is not None
            if batch is not None:
                self._run_batch(self._loss, batch)
        else:
            with enable_autocast():
                loss = self._loss(indices[shard], rng) if indices[shard] else None
            has_target = loss is not None
            if loss is not None:
                self._backpropagate(loss * (len(indices[shard]) / len(indices)))
        if not is_any_rank_true(has_target):
            return None
        if get_rank_count() > 1:
            dist.all_reduce(self._buffer)
        gradients = self._buffer[:-1]
        gradients *= (MAX_GRADIENT_NORM / (gradients.dot(gradients).sqrt() + 1e-6)).clamp(max=1)
        return self._buffer[-1].clone()

    def _backpropagate(self, loss: Tensor) -> None:
        loss.backward()
        self._buffer[-1].copy_(loss.detach())

    def _run_eagerly(self, staged: StagedLoss, batch: DeviceBatch) -> None:
        with enable_autocast():
            loss = staged.compute_loss(batch)
        self._backpropagate(loss)

    def _run_batch(self, staged: StagedLoss, batch: HostBatch) -> None:
        shapes = tuple(values.shape for values in batch.values())
        if self._use_graphs and shapes not in self._graphs and len(self._graphs) < MAX_GRAPHS:
            self._graphs[shapes] = self._capture_step(staged, move_batch(batch, self._buffer.device))
        if captured := self._graphs.get(shapes):
            for name, values in batch.items():
                captured.inputs[name].copy_(torch.from_numpy(values).pin_memory(), non_blocking=True)
            captured.graph.replay()
        else:
            self._run_eagerly(staged, move_batch(batch, self._buffer.device))

    def _capture_step(self, staged: StagedLoss, inputs: DeviceBatch) -> _CapturedStep:
        """An eager pass comes first, because kernels cannot be compiled or selected during a capture."""
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._run_eagerly(staged, inputs)
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            self._run_eagerly(staged, inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        self._buffer.zero_()
        return _CapturedStep(graph, inputs)


@contextmanager
def compile_layers(model: nn.Module, is_enabled: bool) -> Iterator[None]:
    """Compile the encoder's layers, which share one compilation. The last has a hook, and stays eager."""
    stacks = [module for module in model.modules() if isinstance(module, nn.ModuleList) and is_enabled]
    layers = [layer for stack in stacks for layer in list(stack)[:-1]]
    for layer in layers:
        layer.forward = torch.compile(layer.forward)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
