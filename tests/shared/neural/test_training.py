import pytest
import torch

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.neural import training
from bioinfuse.shared.neural.devices import describe_device
from bioinfuse.shared.neural.training import TrainingConfig


def test_max_minutes_finishes_the_schedule(monkeypatch):
    model, clock = torch.nn.Linear(1, 1), [0.0]
    monkeypatch.setattr(training, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    def compute_loss(indices, rng):
        clock[0] += 1
        return model.weight.sum()

    history = training.train_model(model, compute_loss, 10_000, TrainingConfig(batch_size=1, max_minutes=1))
    assert history.steps == 60 and history.last_rate_factor < 0.01


def test_out_of_memory_error_names_batch_size():
    def compute_loss(indices, rng):
        raise torch.OutOfMemoryError("CUDA out of memory")

    with pytest.raises(InputError, match=r"Lower batch_size \(now 32\)"):
        training.train_model(torch.nn.Linear(1, 1), compute_loss, 100, TrainingConfig())


def test_divergence_raises_input_error():
    model = torch.nn.Linear(1, 1)
    with pytest.raises(InputError, match="learning_rate"):
        training.train_model(model, lambda *_: model.weight.sum() * torch.nan, 1, TrainingConfig())


def test_cpu_fallback_is_stated(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert describe_device().startswith("Running on the CPU, not a GPU: ")
