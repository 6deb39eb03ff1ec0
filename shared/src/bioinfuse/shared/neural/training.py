"""The training loop.

A step's batch and random numbers depend only on the seed and the step index. A checkpoint therefore needs no
random state, and a resumed run gives the same weights as an uninterrupted one. In a process group, each
rank computes a shard of the same batch.
"""

import itertools
import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from bioinfuse.shared.errors import InputError, Interrupted
from bioinfuse.shared.neural.checkpoints import restore_checkpoint, write_checkpoint
from bioinfuse.shared.neural.devices import explain_out_of_memory, get_device, supports_bf16
from bioinfuse.shared.neural.distributed import broadcast_value, get_rank, is_any_rank_true, wait_for_ranks
from bioinfuse.shared.neural.gradients import GradientComputer, LossFunction, StagedLoss, compile_layers

WARMUP_FRACTION = 0.06
MIN_CHECKPOINT_INTERVAL = 30  # seconds
MAX_CHECKPOINT_OVERHEAD = 0.03  # fraction of the training time; lengthens the interval if saving is slow
NEW_PARAMETER_RATE_FACTOR = 10  # learning rate multiplier for newly initialized parameters
CUDA_SYNC_INTERVAL = 50  # steps between copies of the losses to the host


@dataclass(frozen=True)
class TrainingConfig:
    """Training ends at the first of `epochs`, `max_steps` and `max_minutes`, with a learning rate of 0."""

    epochs: float = 1
    batch_size: int = 32
    learning_rate: float = 5e-5
    max_steps: int | None = None
    max_minutes: float | None = None
    seed: int = 0
    compile: bool = False  # torch.compile for the encoder's layers and, on a GPU, CUDA graphs


class TrainingCallback(Protocol):
    """Progress reporting and checkpoint storage. `StepContext` implements this protocol."""

    @property
    def stopping(self) -> bool: ...

    def progress(self, fraction: float, note: str = "") -> None: ...

    def log(self, text: str) -> None: ...

    def save_checkpoint(self, directory: Path) -> None: ...

    def checkpoint(self) -> Path | None: ...


@dataclass
class TrainingHistory:
    planned_steps: int
    steps: int = 0
    examples: int = 0
    seconds: float = 0
    losses: list[float] = field(default_factory=list)
    last_rate_factor: float = 0

    def to_metrics(self, unit: str) -> dict[str, Any]:
        """Return the entries for `metrics.json`, with `losses` averaged into at most 25 points."""
        chunks = np.array_split(self.losses, min(25, len(self.losses))) if self.losses else []
        return {
            f"{unit}_read": self.examples,
            "steps": self.steps,
            "planned_steps": self.planned_steps,
            "seconds": round(self.seconds, 1),
            "device": get_device().type + (", bf16" if supports_bf16() else ", fp32"),
            "losses": [round(float(chunk.mean()), 4) for chunk in chunks],
        }


def compute_rate_factor(progress: float) -> float:
    return (
        progress / WARMUP_FRACTION if progress < WARMUP_FRACTION else (1 - progress) / (1 - WARMUP_FRACTION)
    )


def train_model(
    model: nn.Module,
    compute_loss: LossFunction | StagedLoss,
    example_count: int,
    config: TrainingConfig,
    callback: TrainingCallback | None = None,
    new_parameters: Sequence[nn.Parameter] = (),
) -> TrainingHistory:
    """Train `model` with AdamW, linear warm-up and linear decay. `new_parameters` get a higher rate.

    In a process group, only rank 0 uses `callback`, and its clock ends the training of all ranks.
    """
    steps_per_epoch = math.ceil(example_count / config.batch_size)
    history = TrainingHistory(min(math.ceil(config.epochs * steps_per_epoch), config.max_steps or 2**62))
    new_ids = set(map(id, new_parameters))
    groups = [
        {"params": [p for p in model.parameters() if id(p) not in new_ids], "peak_lr": config.learning_rate},
        {"params": list(new_parameters), "peak_lr": config.learning_rate * NEW_PARAMETER_RATE_FACTOR},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=0, fused=True)
    callback = callback if get_rank() == 0 else None
    if directory := broadcast_value(callback and callback.checkpoint()):
        history = TrainingHistory(**restore_checkpoint(directory, model, optimizer))
        wait_for_ranks()
        if callback:
            callback.log(f"Resuming from the checkpoint at step {history.steps:,}.")
    model.train()
    with explain_out_of_memory(config.batch_size), compile_layers(model, config.compile):
        gradients = GradientComputer(model, compute_loss, use_graphs=config.compile)
        _run_steps(model, optimizer, gradients, example_count, config, history, callback)
    model.zero_grad()
    model.eval()
    return history


def _iter_batches(example_count: int, config: TrainingConfig, first_step: int) -> Iterator[list[int]]:
    first_epoch, first_batch = divmod(first_step, math.ceil(example_count / config.batch_size))
    for epoch in itertools.count(first_epoch):
        order = np.random.default_rng([config.seed, 0, epoch]).permutation(example_count)
        for start in range(first_batch * config.batch_size, example_count, config.batch_size):
            yield order[start : start + config.batch_size].tolist()
        first_batch = 0


def _run_steps(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    gradients: GradientComputer,
    example_count: int,
    config: TrainingConfig,
    history: TrainingHistory,
    callback: TrainingCallback | None,
) -> None:
    """On a GPU the host builds the next batch while the device computes, because no step waits for a loss."""
    time_limit, sync_interval = 60 * (config.max_minutes or math.inf), 1
    start_time, checkpoint_time = (
        time.monotonic() - history.seconds,
        time.monotonic() + MIN_CHECKPOINT_INTERVAL,
    )
    if get_device().type == "cuda":
        sync_interval = CUDA_SYNC_INTERVAL
    batches, pending_losses = _iter_batches(example_count, config, history.steps), list[Tensor]()
    for step, indices in zip(range(history.steps, history.planned_steps), batches, strict=False):
        step_seconds = history.seconds / max(step, 1)
        if history.seconds + step_seconds > time_limit:
            break
        progress = max(
            (step + 0.5) / history.planned_steps, (history.seconds + step_seconds / 2) / time_limit
        )
        history.last_rate_factor = compute_rate_factor(progress)
        rng = np.random.default_rng([config.seed, 1, step])
        _seed_device(int(rng.integers(2**62)) + get_rank())
        if (loss := gradients.compute_step(indices, rng)) is not None:
            for group in optimizer.param_groups:
                group["lr"] = group["peak_lr"] * history.last_rate_factor
            optimizer.step()
            pending_losses.append(loss)
        history.steps, history.examples = step + 1, history.examples + len(indices)
        history.seconds = broadcast_value(time.monotonic() - start_time)
        if callback:
            _report_progress(callback, history, time_limit)
        is_stopping = is_any_rank_true(bool(callback and callback.stopping))
        is_saving = is_stopping or time.monotonic() > checkpoint_time
        if history.steps % sync_interval == 0 or (callback and is_saving):
            _collect_losses(pending_losses, history)
        if callback and is_saving:
            save_start = time.monotonic()
            _save_checkpoint(callback, model, optimizer, history)
            save_seconds = time.monotonic() - save_start
            checkpoint_time = save_start + max(
                MIN_CHECKPOINT_INTERVAL, save_seconds / MAX_CHECKPOINT_OVERHEAD
            )
        if is_stopping:
            wait_for_ranks()
            raise Interrupted
    _collect_losses(pending_losses, history)


def _seed_device(seed: int) -> None:
    """Unlike `torch.manual_seed`, this does not record a stack trace for each absent device type."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_available():
        torch.cuda.manual_seed(seed)


def _collect_losses(pending_losses: list[Tensor], history: TrainingHistory) -> None:
    losses = torch.stack(pending_losses).tolist() if pending_losses else []
    if not all(map(math.isfinite, losses)):
        raise InputError(f"Training diverged by step {history.steps:,}. Lower the learning_rate.")
    history.losses += losses
    pending_losses.clear()


def _report_progress(callback: TrainingCallback, history: TrainingHistory, time_limit: float) -> None:
    progress = min(1, max(history.steps / history.planned_steps, history.seconds / time_limit))
    minutes, seconds = divmod(round(history.seconds * (1 / progress - 1)), 60)
    remaining = f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min {seconds} s"
    loss = np.mean(history.losses[-20:] or [math.nan])
    callback.progress(progress, f"step {history.steps:,}, loss {loss:.3f}, {remaining} left")


def _save_checkpoint(
    callback: TrainingCallback, model: nn.Module, optimizer: torch.optim.Optimizer, history: TrainingHistory
) -> None:
    with tempfile.TemporaryDirectory() as directory:
        write_checkpoint(Path(directory), model, optimizer, asdict(history))
        callback.save_checkpoint(Path(directory))
