"""The encoder with its relation heads, and its storage with 8-bit weights."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from bioinfuse.shared.neural.hub import CONFIG_FILES, TOKENIZER_FILES, WEIGHTS_FILE
from bioinfuse.shared.neural.loading import PretrainedModel, load_pretrained

QUANTIZED_FILE, HEAD_FILE = "int8.safetensors", "head.safetensors"
HEAD_COUNT = 6
MAX_TOKENS = 128
BATCH_SIZE = 16

type MarkedSentence = tuple[str, int, int]  # a text, and the character offsets of its two genes
type TokenizedSentence = tuple[list[int], int, int]  # token ids, and the indices of the two genes


class RelationEncoder(nn.Module):
    """Computes one logit per head from the states of the two genes and the mean state."""

    def __init__(self, pretrained: PretrainedModel) -> None:
        super().__init__()
        self.tokenizer = pretrained.tokenizer
        self.encoder = pretrained.model
        self.head = nn.Linear(3 * self.encoder.config.hidden_size, HEAD_COUNT, device=self.encoder.device)

    def tokenize(self, sentences: Sequence[MarkedSentence]) -> list[TokenizedSentence]:
        encoded = self.tokenizer([text for text, _, _ in sentences], truncation=True, max_length=MAX_TOKENS)
        return [
            (ids, encoded.char_to_token(row, first) or 0, encoded.char_to_token(row, second) or 0)
            for row, (ids, (_, first, second)) in enumerate(zip(encoded["input_ids"], sentences, strict=True))
        ]

    def forward(self, sentences: Sequence[TokenizedSentence]) -> Tensor:
        ids = np.full((len(sentences), max(len(tokens) for tokens, _, _ in sentences)), -1)
        for row, (tokens, _, _) in enumerate(sentences):
            ids[row, : len(tokens)] = tokens
        inputs = torch.from_numpy(ids).to(self.encoder.device)
        mask = inputs >= 0
        inputs = inputs.where(mask, self.tokenizer.pad_token_id or 0)
        states = self.encoder(input_ids=inputs, attention_mask=mask).last_hidden_state
        positions = torch.tensor([sentence[1:] for sentence in sentences], device=states.device)
        genes = states[torch.arange(len(states), device=states.device)[:, None], positions].flatten(1)
        mean = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        logits: Tensor = self.head(torch.cat([genes, mean], 1))
        return logits.float()

    @torch.inference_mode()
    def compute_logits(self, sentences: Sequence[MarkedSentence]) -> NDArray[np.float64]:
        """Return shape (sentences, heads). Batches hold sentences of similar length."""
        logits = np.empty((len(sentences), HEAD_COUNT))
        tokenized = self.tokenize(sentences) if sentences else []
        order = np.argsort([len(tokens) for tokens, _, _ in tokenized], kind="stable")
        batch_size = BATCH_SIZE * (1 if self.encoder.device.type == "cpu" else 32)
        for start in range(0, len(order), batch_size):
            rows = order[start : start + batch_size]
            logits[rows] = self([tokenized[row] for row in rows]).cpu().numpy()
        return logits

    def save(self, directory: Path) -> None:
        """Store each matrix as 8-bit integers with one scale per row."""
        self.tokenizer.save_pretrained(directory)
        self.encoder.config.save_pretrained(directory)
        tensors = {}
        for name, weight in self.encoder.state_dict().items():
            tensors[name] = weight = weight.cpu().contiguous()
            if weight.ndim == 2:
                scale = weight.abs().amax(1, keepdim=True).clamp(min=1e-8) / 127
                tensors |= {name: (weight / scale).round().to(torch.int8), f"{name}.scale": scale}
        save_file(tensors, directory / QUANTIZED_FILE)
        save_file(
            {name: weight.cpu() for name, weight in self.head.state_dict().items()}, directory / HEAD_FILE
        )


def load_encoder(directory: Path, name: str, seed: int = 0) -> RelationEncoder:
    """Load the output of `RelationEncoder.save`, or a pretrained encoder with a new head."""
    if not (directory / QUANTIZED_FILE).is_file():
        return RelationEncoder(load_pretrained(directory, name, with_mlm_head=False, seed=seed)).eval()
    tensors: dict[str, Any] = load_file(directory / QUANTIZED_FILE)
    weights = {
        key: value * tensors.get(f"{key}.scale", 1)
        for key, value in tensors.items()
        if not key.endswith(".scale")
    }
    with tempfile.TemporaryDirectory() as staging_directory:
        save_file(weights, Path(staging_directory, WEIGHTS_FILE))
        for file in (*CONFIG_FILES, *TOKENIZER_FILES):
            if (directory / file).is_file():
                copyfile(directory / file, Path(staging_directory, file))
        encoder = load_encoder(Path(staging_directory), name, seed)
    encoder.head.load_state_dict(load_file(directory / HEAD_FILE))
    return encoder
