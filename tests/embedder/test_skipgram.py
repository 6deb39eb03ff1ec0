import numpy as np
import pytest

from bioinfuse.embedder.skipgram import INITIAL_LEARNING_RATE, NEGATIVE_SAMPLE_WEIGHT, SkipGram


@pytest.mark.parametrize("dimensions", [1, 16, 37, 100])
def test_kernel_matches_reference_gradient_step(dimensions):
    model = SkipGram(np.ones(4, np.int64), 1, dimensions, window=1, seed=0)
    model.negative_table[:] = 3
    rng = np.random.default_rng(0)
    inputs, outputs = rng.normal(size=(2, 4, dimensions)) * 1.5 / dimensions**0.25
    model.inputs[:, :dimensions], model.outputs[:, :dimensions] = inputs, outputs

    model.train_on_walks(np.array([[0, 1, 2]], np.int32))

    for center, context in [(0, [1]), (1, [0, 2]), (2, [1])]:
        rows = [center, 3]
        error = [1, 0] - 1 / (1 + np.exp(-inputs[context] @ outputs[rows].T))
        step = error * INITIAL_LEARNING_RATE * [1, NEGATIVE_SAMPLE_WEIGHT]
        input_update = (step * [1, 2]) @ outputs[rows]
        outputs[rows] += step.T @ inputs[context]  # a noise token drawn twice moves once
        inputs[context] += input_update
    assert model.vectors == pytest.approx(inputs, abs=5e-4)
    assert model.outputs[:, :dimensions] == pytest.approx(outputs, abs=5e-4)
    assert not model.inputs[:, dimensions:].any()
