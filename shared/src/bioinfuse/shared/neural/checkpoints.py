"""Training checkpoints: model weights, optimizer state and the training history."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim import Optimizer


def write_checkpoint(
    directory: Path, model: nn.Module, optimizer: Optimizer, history: Mapping[str, Any]
) -> None:
    """Write `state.safetensors` and `history.json` to the existing `directory`."""
    tensors = {}
    for name, parameter in model.named_parameters():
        tensors[f"weight/{name}"] = parameter.detach()
        tensors |= {f"{key}/{name}": value for key, value in optimizer.state.get(parameter, {}).items()}
    save_file({name: value.contiguous() for name, value in tensors.items()}, directory / "state.safetensors")
    (directory / "history.json").write_text(json.dumps(history), encoding="utf-8")


def restore_checkpoint(directory: Path, model: nn.Module, optimizer: Optimizer) -> dict[str, Any]:
    """Load the checkpoint into `model` and `optimizer`, and return its history."""
    parameters = dict(model.named_parameters())
    for tensor_name, value in load_file(directory / "state.safetensors").items():
        key, _, name = tensor_name.partition("/")
        if key == "weight":
            parameters[name].data.copy_(value)
        else:
            optimizer.state[parameters[name]][key] = value.to(parameters[name].device, copy=True)
    history: dict[str, Any] = json.loads((directory / "history.json").read_bytes())
    return history
