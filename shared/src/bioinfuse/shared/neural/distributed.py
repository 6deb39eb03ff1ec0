"""Data-parallel training on one machine. Without a process group, each function acts as for one rank.

`run_on_ranks` creates the group. Under torchrun, call `torch.distributed.init_process_group` instead.
"""

import multiprocessing
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import cast

import torch
import torch.distributed as dist

from bioinfuse.shared.errors import InputError, Interrupted

_TIMEOUT = timedelta(hours=1)  # covers the slowest rank's tokenization, and a checkpoint's upload


def get_rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def get_rank_count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def broadcast_value[T](value: T) -> T:
    """Return rank 0's `value`."""
    values = [value]
    if dist.is_initialized():
        dist.broadcast_object_list(values, 0, device=torch.device("cpu"))
    return values[0]


def is_any_rank_true(flag: bool) -> bool:
    if not dist.is_initialized():
        return flag
    count = torch.tensor(int(flag))
    dist.all_reduce(count)
    return bool(count)


def wait_for_ranks() -> None:
    is_any_rank_true(False)


def run_on_ranks[T](run_primary: Callable[[], T], run_replica: Callable[[], object], rank_count: int) -> T:
    """Call `run_primary` here as rank 0, and the picklable `run_replica` in a new process for each other."""
    if rank_count == 1:
        return run_primary()
    if 0 < torch.cuda.device_count() < rank_count:
        raise InputError(f"processes is {rank_count}, and the worker has {torch.cuda.device_count()} GPU(s).")
    thread_count, context = torch.get_num_threads(), multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as directory:
        group = (Path(directory, "rendezvous").as_uri(), rank_count, max(1, thread_count // rank_count))
        replicas = [
            context.Process(target=_run_replica, args=(run_replica, rank, *group), daemon=True)
            for rank in range(1, rank_count)
        ]
        for replica in replicas:
            replica.start()
        try:
            return cast(T, _run_rank(run_primary, 0, *group))
        finally:
            torch.set_num_threads(thread_count)
            for replica in replicas:
                replica.kill()
                replica.join()


def _run_replica(
    function: Callable[[], object], rank: int, url: str, rank_count: int, thread_count: int
) -> None:
    with suppress(Interrupted):
        _run_rank(function, rank, url, rank_count, thread_count)


def _run_rank(
    function: Callable[[], object], rank: int, url: str, rank_count: int, thread_count: int
) -> object:
    torch.set_num_threads(thread_count)
    if torch.cuda.is_available():
        torch.cuda.set_device(rank)
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    dist.init_process_group(backend, url, _TIMEOUT, rank_count, rank)
    try:
        return function()
    finally:
        dist.destroy_process_group()
