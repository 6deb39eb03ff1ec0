"""Gives each running GPU step its own device, across all the workers of one machine."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from bioinfuse.shared.errors import Interrupted


@cache
def list_gpus() -> list[str]:
    """Return the devices that this process may use, as values for `CUDA_VISIBLE_DEVICES`."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [device for device in map(str.strip, visible.split(",")) if device not in ("", "-1")]
    if sys.platform != "linux" or not shutil.which("nvidia-smi"):
        return []
    query = subprocess.run(
        ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"], capture_output=True, text=True
    )
    return query.stdout.split() if query.returncode == 0 else []


@contextmanager
def acquire_gpu(should_stop: Callable[[], bool], on_wait: Callable[[], None]) -> Iterator[str | None]:
    """Wait for a free device and yield it, or yield None on a machine without one."""
    if not list_gpus():
        yield None
        return
    # An abstract socket name is a lock for every user of the machine, and is released when its process dies.
    with socket.socket(socket.AF_UNIX) as lock:
        while True:
            for device in list_gpus():
                try:
                    lock.bind(f"\0bioinfuse-gpu-{device}")
                except OSError:
                    continue
                yield device
                return
            if should_stop():
                raise Interrupted
            on_wait()
            time.sleep(0.5)
