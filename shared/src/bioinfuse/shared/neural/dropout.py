"""Dropout with vectorized mask generation. On a CPU, torch draws one random number at a time."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 2**16


def apply_dropout(values: Tensor, p: float) -> Tensor:
    """Zero `values` with probability `p`, using 16 random bits per value, seeded from torch's generator."""
    if p == 0 or values.device.type != "cpu" or torch.compiler.is_compiling():
        return nn.functional.dropout(values, p)
    count, threshold = values.numel(), round(p * _LEVELS)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-count // 4))
    keep_mask = bits.view(np.uint16)[:count] >= threshold
    scale = np.multiply(keep_mask, np.float32(_LEVELS / max(_LEVELS - threshold, 1)), dtype=np.float32)
    return values * torch.from_numpy(scale).view(values.shape).to(values.dtype)


class FastDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return apply_dropout(input, self.p) if self.training else input


def replace_dropout_modules(model: nn.Module) -> None:
    for module in list(model.modules()):
        for name, child in module.named_children():
            if type(child) is nn.Dropout:
                setattr(module, name, FastDropout(child.p).train(child.training))
