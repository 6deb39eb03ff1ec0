"""Selection of the torch device and the floating-point precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from bioinfuse.shared.errors import InputError


def get_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def supports_bf16() -> bool:
    """Return whether the hardware has bf16 instructions. Emulated bf16 is several times slower than fp32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def enable_autocast() -> torch.autocast:
    """Return a context manager that computes in bf16 if the hardware supports it."""
    device_type = get_device().type  # cached casts cannot be captured in a CUDA graph
    return torch.autocast(device_type, torch.bfloat16, supports_bf16(), cache_enabled=device_type == "cpu")


def describe_device() -> str:
    """Return a line for the job's log, with the cause if there is no GPU."""
    if torch.cuda.is_available():
        return f"Running on the GPU {torch.cuda.get_device_name()}."
    cause = "torch finds no usable CUDA device" if torch.version.cuda else "this build of torch has no CUDA"
    return f"Running on the CPU, not a GPU: {cause}."


@contextmanager
def explain_out_of_memory(batch_size: int | None = None) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        current = f" (now {batch_size})" if batch_size else ""
        raise InputError(
            f"The GPU ran out of memory. Lower batch_size{current} or max_tokens, or use a smaller "
            "base_model."
        ) from None
