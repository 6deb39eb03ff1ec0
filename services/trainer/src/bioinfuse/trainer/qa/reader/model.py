"""The reader: an encoder with a linear head, whose option scores are added to the retriever's, if any."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import batched, chain, islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from scipy.special import softmax
from torch import Tensor, nn

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.neural.devices import enable_autocast, explain_out_of_memory, get_device
from bioinfuse.shared.neural.loading import PretrainedModel, load_pretrained
from bioinfuse.shared.neural.packing import (
    DeviceBatch,
    HostBatch,
    PackedEncoder,
    move_batch,
    pack_batch,
    pad_array,
)
from bioinfuse.shared.neural.training import TrainingCallback, TrainingConfig, TrainingHistory, train_model
from bioinfuse.trainer.qa.questions import Answer
from bioinfuse.trainer.qa.reader.calibration import fit_score_weights
from bioinfuse.trainer.qa.reader.encoding import LAYOUTS, QuestionArrays, TokenizedQuestion, convert_to_arrays
from bioinfuse.trainer.qa.retrieval.bm25 import FloatArray
from bioinfuse.trainer.qa.retrieval.passages import Example

_CONFIG_FILE, _HEAD_FILE = "reading.json", "head.safetensors"
_TOKENIZATION_CHUNK_SIZE = 1024


@dataclass(frozen=True)
class ReaderConfig:
    layout: str = "per-question"
    max_tokens: int = 256
    evidence_tokens: int = 0  # tokens of each passage to encode
    evidence_passages: int = 1  # per option
    score_weights: tuple[float, float] = (1, 1)  # of the retriever and of the encoder, set by calibration


class Reader(nn.Module):
    def __init__(self, pretrained: PretrainedModel, config: ReaderConfig) -> None:
        super().__init__()
        self.encoder, self.config = pretrained.model, config
        self._pretrained, self._packed_encoder = pretrained, PackedEncoder(pretrained)
        # Zero initialization makes the initial scores equal to the retriever's.
        self.head = nn.Linear(self.encoder.config.hidden_size, 1, bias=False, device=get_device())
        nn.init.zeros_(self.head.weight)

    def forward(self, batch: DeviceBatch) -> Tensor:
        """Return the encoder's scores, of shape (questions, maximum option count)."""
        token_scores = self.head(self._packed_encoder.encode_batch(batch)).float().squeeze(-1)
        scores = torch.zeros_like(batch["retrieval_scores"])
        return (
            scores.flatten().index_add(0, batch["options"], token_scores * batch["pooling"]).view_as(scores)
        )

    def encode_examples(self, examples: Sequence[Example]) -> list[QuestionArrays]:
        """Encode the text, options and passages, but never a question's `explanation` or `answer`."""
        tokenizer, config = self._pretrained.tokenizer, self.config
        passage_count = config.evidence_passages if config.evidence_tokens else 0
        passages: list[list[list[str]]] = [
            [texts[:passage_count] for texts in retrieved.candidates]
            if retrieved
            else [[]] * len(question.options)
            for question, retrieved in examples
        ]
        texts = [
            text
            for (question, _), by_option in zip(examples, passages, strict=True)
            for text in chain([question.text], question.options, *by_option)
        ]
        tokenizer.backend_tokenizer.no_truncation()
        tokenizer.backend_tokenizer.no_padding()
        ids = (
            item.ids
            for item in tokenizer.backend_tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        )
        cls_id, sep_id, max_tokens = (
            tokenizer.cls_token_id,
            tokenizer.sep_token_id,
            self._pretrained.max_tokens,
        )
        arrays = []
        for (question, _), by_option in zip(examples, passages, strict=True):
            text, *options = islice(ids, 1 + len(question.options))
            evidence = [
                list(chain.from_iterable(next(ids)[: config.evidence_tokens] for _ in texts))
                for texts in by_option
            ]
            tokenized = TokenizedQuestion(text, options, evidence, cls_id, sep_id)
            encoded = LAYOUTS[config.layout](tokenized, min(config.max_tokens, max_tokens))
            if max(map(len, encoded.sequences)) > max_tokens:
                raise InputError(
                    f"Question {question.id} has too many options for this model. Use layout: per-option."
                )
            arrays.append(convert_to_arrays(encoded))
        return arrays

    def fit(
        self, examples: Sequence[Example], config: TrainingConfig, callback: TrainingCallback | None = None
    ) -> TrainingHistory:
        loss = _ChoiceLoss(self, examples)
        if get_device().type == "cuda":  # a CPU run often reads only a part, and is not bound by tokenization
            for indices in batched(range(len(examples)), _TOKENIZATION_CHUNK_SIZE, strict=False):
                loss.encode_missing(indices)
        return train_model(self, loss, len(examples), config, callback, list(self.head.parameters()))

    def calibrate(self, examples: Sequence[Example]) -> None:
        """Fit `score_weights` on `examples`, which must be unrelated to the training examples."""
        answers = [example.question.answer or 0 for example in examples]
        self.config = replace(
            self.config, score_weights=fit_score_weights(self._score_options(examples), answers)
        )

    def predict(
        self, examples: Sequence[Example], progress: Callable[[float], None] = lambda _: None
    ) -> list[Answer]:
        answers = []
        for (_, retrieved), scores in zip(examples, self._score_options(examples, progress), strict=True):
            probabilities = softmax(scores @ np.array(self.config.score_weights, float))
            evidence = retrieved.evidence[probabilities.argmax()] if retrieved else []
            retrieval_choice = int(retrieved.scores.argmax()) if retrieved else None
            answers.append(Answer(probabilities.tolist(), list(evidence), retrieval_choice))
        return answers

    def _score_options(
        self, examples: Sequence[Example], progress: Callable[[float], None] = lambda _: None
    ) -> list[FloatArray]:
        """Return shape (options, 2) for each example: the retriever's and the encoder's scores."""
        results, device = list[FloatArray](), get_device()
        self.eval()
        for chunk in batched(examples, 64 if device.type == "cuda" else 8, strict=False):
            batch = _collate_examples(chunk, self.encode_examples(chunk), static_shapes=False)
            with torch.no_grad(), enable_autocast(), explain_out_of_memory():
                scores = np.stack([batch["retrieval_scores"], self(move_batch(batch, device)).cpu()], -1)
            results += [
                row[: len(example.question.options)] for row, example in zip(scores, chunk, strict=True)
            ]
            progress(len(results) / len(examples))
        return results

    def save(self, directory: Path) -> None:
        """Write a `from_pretrained` directory, with the head and the config."""
        self._pretrained.save(directory)
        save_file(self.head.state_dict(), directory / _HEAD_FILE)
        (directory / _CONFIG_FILE).write_text(json.dumps(asdict(self.config), indent=2), encoding="utf-8")

    @classmethod
    def load(cls, directory: Path) -> Self:
        pretrained = load_pretrained(directory, directory.name, with_mlm_head=False)
        reader = cls(pretrained, ReaderConfig(**json.loads((directory / _CONFIG_FILE).read_bytes())))
        reader.head.load_state_dict(load_file(directory / _HEAD_FILE))
        return reader


def train_reader(
    load_model: Callable[[], PretrainedModel],
    reader_config: ReaderConfig,
    examples: Sequence[Example],
    config: TrainingConfig,
    callback: TrainingCallback | None = None,
) -> tuple[Reader, TrainingHistory]:
    """The work of one rank."""
    reader = Reader(load_model(), reader_config)
    return reader, reader.fit(examples, config, callback)


def _collate_examples(
    examples: Sequence[Example], arrays: Sequence[QuestionArrays], *, static_shapes: bool
) -> HostBatch:
    option_count = max(len(example.question.options) for example in examples)
    retrieval_scores = np.full((len(examples), option_count), -np.inf, np.float32)
    for row, example in zip(retrieval_scores, examples, strict=True):
        row[: len(example.question.options)] = example.get_retrieval_scores()
    ids, lengths, token_types, outputs, options = map(np.concatenate, zip(*arrays, strict=True))
    owners = np.repeat(np.arange(len(arrays)), [len(question.outputs) for question in arrays])
    outputs += np.cumsum([0, *(len(question.ids) for question in arrays)])[owners]
    options += option_count * owners
    batch = pack_batch(ids, lengths, outputs, token_types, static_shapes=static_shapes)
    pooling, size = (1 / np.bincount(options)[options]).astype(np.float32), len(batch["outputs"])
    return batch | {
        "options": pad_array(options, size),
        "pooling": pad_array(pooling, size),
        "retrieval_scores": retrieval_scores,
    }


class _ChoiceLoss:
    """The `StagedLoss` of the reader: cross-entropy over each question's options. It tokenizes each once."""

    def __init__(self, reader: Reader, examples: Sequence[Example]) -> None:
        self._reader, self._examples, self._arrays = reader, examples, dict[int, QuestionArrays]()

    def encode_missing(self, indices: Sequence[int]) -> None:
        if missing := [index for index in indices if index not in self._arrays]:
            arrays = self._reader.encode_examples([self._examples[index] for index in missing])
            self._arrays.update(zip(missing, arrays, strict=True))

    def build_batch(
        self, indices: Sequence[int], rng: np.random.Generator, shard: slice, *, static_shapes: bool
    ) -> HostBatch | None:
        if not (rows := indices[shard]):
            return None
        self.encode_missing(rows)
        examples = [self._examples[row] for row in rows]
        batch = _collate_examples(examples, [self._arrays[row] for row in rows], static_shapes=static_shapes)
        answers = np.array([example.question.answer for example in examples])
        return batch | {"answers": answers, "weight": np.array([1 / len(indices)], np.float32)}

    def compute_loss(self, batch: DeviceBatch) -> Tensor:
        scores = self._reader(batch) + batch["retrieval_scores"]
        return nn.functional.cross_entropy(scores, batch["answers"], reduction="sum") * batch["weight"][0]
