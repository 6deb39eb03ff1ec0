"""Skip-gram with negative sampling, a window at a time.

For a centre c and each token w near it, one step of gradient ascent is taken on

    log σ(in[w] · out[c]) + 5/2 Σ log σ(−in[w] · out[n])

over two negative samples n. They replace word2vec's five and are shared by the window, so a window is one
small matrix product between its inputs and three outputs. The rest follows word2vec: negatives drawn by
frequency to the power 3/4, subsampling of frequent tokens, random window radii, and linear rate decay.
"""

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from bioinfuse.embedder.sampling import GOLDEN_GAMMA, mix_bits, to_bounded_int, to_unit_float
from bioinfuse.embedder.simd import LANES, clip, load, prefetch, splat, store, sum_lanes
from bioinfuse.embedder.walks import END_TOKEN

INITIAL_LEARNING_RATE = 0.028
FINAL_LEARNING_RATE = 0.0001
NEGATIVE_SAMPLE_WEIGHT = 5 / 2
SUBSAMPLING_THRESHOLD = 1e-3  # tokens with a higher relative frequency are subsampled
MAX_CONTEXT_BATCH = 10  # wider windows are split, because more stale gradients at once would diverge
PREFETCH_DISTANCE = 3  # windows between prefetching a row and using it

Floats = NDArray[np.float32]


class SkipGram:
    """Skip-gram vectors for tokens with `counts`. `visits` is the mean occurrence count of a node."""

    def __init__(
        self, counts: NDArray[np.int64], visits: float, dimensions: int, window: int, seed: int
    ) -> None:
        self.dimensions, self.window = dimensions, window
        self.inputs = _allocate_aligned_rows(len(counts), dimensions)
        self.outputs = _allocate_aligned_rows(len(counts), dimensions)
        initial = np.random.default_rng(seed).random((len(counts), dimensions), np.float32)
        self.inputs[:, :dimensions] = (initial * 2 - 1) * (_get_initial_scale(visits) / dimensions)

        frequency_ratio = max(SUBSAMPLING_THRESHOLD, 1 / len(counts)) * counts.sum() / np.maximum(counts, 1)
        self.keep_probabilities = np.minimum(np.sqrt(frequency_ratio) + frequency_ratio, 1).astype(np.float32)
        cumulative_mass = np.cumsum(counts**0.75)
        table_size = max(2**14, 8 * len(counts))
        self.negative_table = np.searchsorted(
            cumulative_mass, (np.arange(table_size) + 0.5) * (cumulative_mass[-1] / table_size)
        ).astype(np.int32)

    @property
    def vectors(self) -> Floats:
        return self.inputs[:, : self.dimensions]

    def train_on_walks(
        self, walks: NDArray[np.int32], begin: float = 0, end: float = 1, key: int = 0
    ) -> None:
        """Train on `walks`, which span the fractions `begin` to `end` of the learning rate schedule."""
        first, last = (
            INITIAL_LEARNING_RATE + (FINAL_LEARNING_RATE - INITIAL_LEARNING_RATE) * progress
            for progress in (begin, end)
        )
        _train_kernel(
            walks,
            self.inputs,
            self.outputs,
            self.keep_probabilities,
            self.negative_table,
            self.window,
            first,
            last,
            np.uint64(key),
        )


def _get_initial_scale(visits: float) -> float:
    """Return the scale of the initial vectors, relative to word2vec's.

    A smaller scale lets the global structure converge before the local one, which offsets the noise of
    shared negatives. The norms grow exponentially from it, so training with few `visits` needs a larger
    one.
    """
    return float(np.clip(np.exp(min(0, 90 - visits) / 50), 0.05, 1))


def _allocate_aligned_rows(count: int, dimensions: int) -> Floats:
    """Return zeros, with each row padded to whole cache lines. The padding stays zero in training."""
    width = -(-dimensions // LANES) * LANES
    memory = np.zeros(count * width + LANES, np.float32)
    start = -memory.ctypes.data // 4 % LANES
    return memory[start : start + count * width].reshape(count, width)


@njit(nogil=True, cache=True, error_model="numpy")
def _train_kernel(
    walks: NDArray[np.int32],
    inputs: Floats,
    outputs: Floats,
    keep_probabilities: Floats,
    negative_table: NDArray[np.int32],
    window: int,
    first_rate: float,
    last_rate: float,
    key: np.uint64,
) -> None:
    width, max_length = inputs.shape[1], walks.shape[1]
    # Per retained token: the offsets of its row and its two negative rows, and its window radius.
    schedule = np.zeros((max_length + PREFETCH_DISTANCE, 4), np.int64)
    context_offsets = np.empty(MAX_CONTEXT_BATCH, np.int64)
    gradients = np.empty((MAX_CONTEXT_BATCH, 4), np.float32)
    constants = np.zeros((2, 4), np.float32)  # the three outputs' labels, then their rates
    constants[0, 0] = 1
    for row in range(len(walks)):
        rate = first_rate + (last_rate - first_rate) * row / len(walks)
        constants[1, 0] = rate
        constants[1, 1] = rate * NEGATIVE_SAMPLE_WEIGHT
        constants[1, 2] = rate * NEGATIVE_SAMPLE_WEIGHT
        labels, rates = load(constants, 0, 4), load(constants, 4, 4)
        state, length = mix_bits(~(key + uint64(row))), 0
        for position in range(max_length):
            token = walks[row, position]
            if token == END_TOKEN:
                break
            state += GOLDEN_GAMMA + GOLDEN_GAMMA
            first_bits, second_bits = mix_bits(state), mix_bits(state + GOLDEN_GAMMA)
            schedule[length, 0] = token * width
            schedule[length, 1] = negative_table[to_bounded_int(first_bits, len(negative_table))] * width
            schedule[length, 2] = negative_table[to_bounded_int(second_bits, len(negative_table))] * width
            schedule[length, 3] = 1 + to_bounded_int(second_bits << uint64(32), window)
            length += to_unit_float(first_bits) < keep_probabilities[token]

        for center in range(length if length > 1 else 0):
            next_offset = schedule[min(center + window + 1, length - 1), 0]
            for lane in range(0, width, LANES):
                prefetch(inputs, next_offset + lane)
                for column in range(3):
                    prefetch(outputs, schedule[center + PREFETCH_DISTANCE, column] + lane)
            a = schedule[center, 0]
            b = schedule[center, 1]
            c = schedule[center, 2]
            radius = schedule[center, 3]
            low, high = max(0, center - radius), min(length - 1, center + radius)
            while low < high:
                count = min(high - low, MAX_CONTEXT_BATCH)
                for j in range(count):
                    context_offsets[j] = schedule[low + j + (low + j >= center), 0]
                _update_window(inputs, outputs, context_offsets, count, a, b, c, labels, rates, gradients)
                low += count


@njit(inline="always")
def _update_window(
    inputs: Floats,
    outputs: Floats,
    context_offsets: NDArray[np.int64],
    count: int,
    a: int,
    b: int,
    c: int,
    labels: Floats,
    rates: Floats,
    gradients: Floats,
) -> None:
    """Move the first `count` rows of `context_offsets` toward output row `a`, and away from `b` and `c`."""
    width = inputs.shape[1]
    for j in range(count):
        w = context_offsets[j]
        dot_a = dot_b = dot_c = splat(0, LANES)
        for lane in range(0, width, LANES):
            x = load(inputs, w + lane, LANES)
            dot_a = dot_a + x * load(outputs, a + lane, LANES)
            dot_b = dot_b + x * load(outputs, b + lane, LANES)
            dot_c = dot_c + x * load(outputs, c + lane, LANES)
        store(gradients, 4 * j, (labels - _approximate_sigmoid(sum_lanes(dot_a, dot_b, dot_c))) * rates)
    if b == a or c == a:  # skip a negative sample that equals the center
        for j in range(count):
            gradients[j, 1] *= b != a
            gradients[j, 2] *= c != a

    for lane in range(0, width, LANES):
        out_a = load(outputs, a + lane, LANES)
        out_b = load(outputs, b + lane, LANES)
        out_c = load(outputs, c + lane, LANES)
        new_a, new_b, new_c = out_a, out_b, out_c
        for j in range(count):
            x = load(inputs, context_offsets[j] + lane, LANES)
            step = splat(gradients[j, 0], LANES)
            new_a, new_x = new_a + step * x, x + step * out_a
            step = splat(gradients[j, 1], LANES)
            new_b, new_x = new_b + step * x, new_x + step * out_b
            step = splat(gradients[j, 2], LANES)
            new_c, new_x = new_c + step * x, new_x + step * out_c
            store(inputs, context_offsets[j] + lane, new_x)
        store(outputs, c + lane, new_c)
        store(outputs, b + lane, new_b)
        store(outputs, a + lane, new_a)


@njit(inline="always")
def _approximate_sigmoid(x: Floats) -> Floats:
    """σ of four lanes to within 0.001, from a Padé approximant of tanh(x / 2)."""
    x = clip(x, splat(-7.25, 4), splat(7.25, 4))
    square = x * x
    numerator = splat(15120, 4) + square * (splat(420, 4) + square)
    denominator = splat(60480, 4) + square * (splat(6720, 4) + square * splat(60, 4))
    return splat(0.5, 4) + x * numerator / denominator  # type: ignore[no-any-return]
