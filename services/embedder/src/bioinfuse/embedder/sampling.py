"""Counter-based random numbers: each depends only on its key, not on call order or threads."""

import numpy as np
from numba import njit, uint64

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@njit(inline="always")
def mix_bits(key: np.uint64) -> np.uint64:
    """Return 64 random bits for `key` (SplitMix64's output function). The next key is + GOLDEN_GAMMA."""
    key = (key ^ (key >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> uint64(27))) * uint64(0x94D049BB133111EB)
    return key ^ (key >> uint64(31))


@njit(inline="always")
def to_bounded_int(bits: np.uint64, bound: int) -> int:
    """Return an integer in [0, bound), from the upper half of `bits`."""
    return np.int64(((bits >> uint64(32)) * uint64(bound)) >> uint64(32))  # type: ignore[return-value]


@njit(inline="always")
def to_unit_float(bits: np.uint64) -> float:
    """Return a float in [0, 1), from the lower half of `bits`."""
    return float(np.uint32(bits)) * 2.0**-32
