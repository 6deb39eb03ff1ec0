"""Fine-tune the encoder on bags of sentences, whose labels hold for the bag and not for each sentence."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from bioinfuse.shared.neural.training import TrainingCallback, TrainingConfig, train_model
from bioinfuse.text_miner.extractors.transformer.encoder import (
    MarkedSentence,
    RelationEncoder,
    TokenizedSentence,
    load_encoder,
)

MAX_BAG_SENTENCES = 4
PADDING_LOGIT = -1e4


class TrainingBag(NamedTuple):
    sentences: list[MarkedSentence]
    orientations: list[int]  # -1 where a sentence has the genes in the other order
    targets: list[float]  # one per head; the first is the interaction and the last the direction
    weights: list[float]  # one per head; 0 where there is no label


def fine_tune_encoder(
    encoder: RelationEncoder,
    bags: Sequence[TrainingBag],
    config: TrainingConfig,
    callback: TrainingCallback | None = None,
) -> None:
    """A bag interacts by the log-sum-exp of its sentences, whose softmax also pools the other heads."""
    tokenized = iter(encoder.tokenize([sentence for bag in bags for sentence in bag.sentences]))
    inputs = [[next(tokenized) for _ in bag.sentences] for bag in bags]
    device = encoder.encoder.device

    def compute_loss(indices: Sequence[int], rng: np.random.Generator) -> Tensor:
        sentences: list[TokenizedSentence] = []
        rows = np.full((len(indices), MAX_BAG_SENTENCES), -1)
        orientations = np.zeros(rows.shape, np.float32)
        for position, index in enumerate(indices):
            for column, row in enumerate(rng.permutation(len(inputs[index]))[:MAX_BAG_SENTENCES]):
                rows[position, column] = len(sentences)
                orientations[position, column] = bags[index].orientations[row]
                sentences.append(inputs[index][row])
        row_indices = torch.from_numpy(rows).to(device)
        logits = encoder(sentences)[row_indices]
        interaction = logits[..., 0].masked_fill(row_indices < 0, PADDING_LOGIT)
        direction = logits[..., -1:] * torch.from_numpy(orientations).to(device)[..., None]
        attention = interaction.detach().softmax(1)[..., None]
        pooled = (torch.cat([logits[..., 1:-1], direction], -1) * attention).sum(1)
        targets, weights = torch.tensor([bags[index][2:] for index in indices], device=device).unbind(1)
        bag_logits = torch.cat([interaction.logsumexp(1, keepdim=True), pooled], 1)
        return binary_cross_entropy_with_logits(bag_logits, targets, weights, reduction="sum") / len(indices)

    train_model(encoder, compute_loss, len(bags), config, callback, list(encoder.head.parameters()))


def run_fold(directory: Path, fold: int) -> None:
    """Train on `directory`'s task without `fold`, and score that fold. Fold -1 trains and saves the model."""
    task = json.loads((directory / "task.json").read_bytes())
    bags = [(bag_fold, TrainingBag(*bag)) for bag_fold, bag in task["bags"]]
    encoder = load_encoder(directory / "base", "the base encoder")
    for stage in task["stages"]:
        training = [bags[index][1] for index in stage["bags"] if fold < 0 or bags[index][0] != fold]
        fine_tune_encoder(encoder, training, TrainingConfig(**stage["config"]))
    if fold < 0:
        encoder.save(directory / "encoder")
    else:
        sentences = [sentence for bag_fold, bag in bags if bag_fold == fold for sentence in bag.sentences]
        np.save(directory / f"logits-{fold}.npy", encoder.compute_logits(sentences))


if __name__ == "__main__":
    run_fold(Path(sys.argv[1]), int(sys.argv[2]))
