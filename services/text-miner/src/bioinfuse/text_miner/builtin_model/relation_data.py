"""The labelled pairs of `builtin:ggi`, and the encoder's training task."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np
lazy import torch
lazy from transformers import BertTokenizer

from bioinfuse.shared.contracts.literature import DEFAULT_PARSER
from bioinfuse.text_miner.builtin_model.sources import Sources
from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.corpus.storage import CorpusMetadata, read_pairs, write_corpus
from bioinfuse.text_miner.documents import Document
from bioinfuse.text_miner.extractors.typed.example_sentences import generate_documents
from bioinfuse.text_miner.extractors.typed.training_set import EXAMPLE_WEIGHTS, Source, TrainingSet
from bioinfuse.text_miner.parsing import load_parser
lazy from bioinfuse.shared.neural.hub import download_model, resolve_revision
lazy from bioinfuse.text_miner.extractors.transformer.encoder import load_encoder

BASE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FOLDS = 5
EXAMPLE_DOCUMENTS = 2500
# Loss weights by head: interaction, binding, signed, sign, directed, direction
OTHER_ENTITY_WEIGHTS = (0.3, 0, 0.2, 0.7, 0, 0.3)
EXTRI_WEIGHTS = (0.1, 0, 0.2, 0.7, 0, 0.5)


def get_fold(pair: Pair) -> int:
    return crc32(pair.article.encode()) % FOLDS


def build_training_set(sources: Sources, cache_directory: Path) -> TrainingSet:
    def parse_documents(name: str, read_documents: Callable[[], Iterable[Document]]) -> list[Pair]:
        if not (path := cache_directory / f"{name}.parquet").exists():
            parser = load_parser(DEFAULT_PARSER)
            write_corpus(
                path, list(find_pairs(read_documents(), parser)), CorpusMetadata(parser.name, parser.version)
            )
        return list(read_pairs(path))

    genes = parse_documents("genes", sources.read_relations)
    others = [
        pair
        for pair in parse_documents("entities", sources.read_other_relations)
        if not all(map(str.isdecimal, pair.genes))
    ]
    signs = parse_documents("extri", sources.iter_signed_sentences)
    examples = parse_documents("examples", lambda: generate_documents(EXAMPLE_DOCUMENTS))
    parts = [
        Source(genes),
        Source(examples, EXAMPLE_WEIGHTS),
        Source(others, OTHER_ENTITY_WEIGHTS),
        Source(signs, EXTRI_WEIGHTS),
    ]
    return TrainingSet(parts, {pair.article: get_fold(pair) for pair in genes})


def write_encoder_task(training_set: TrainingSet, texts: list[str], directory: Path) -> None:
    """Write the input of `transformer.training.run_fold`: all sources first, then mostly the gene pairs."""
    directory.mkdir(exist_ok=True)
    bags = training_set.build_encoder_bags()
    # Only gene pairs are scored out of fold, but no other bag of a held-out article is trained on.
    rng, source_indices = np.random.default_rng(0), training_set.source_indices
    genes = np.flatnonzero(source_indices == 0)
    replay = rng.choice(np.flatnonzero(source_indices > 0), len(genes), replace=False)
    stages = [
        (
            np.concatenate([np.arange(len(bags)), genes]),
            {"epochs": 4, "batch_size": 64, "learning_rate": 2e-4},
        ),
        (np.concatenate([genes, replay]), {"epochs": 1, "batch_size": 32, "learning_rate": 4e-5}),
    ]
    task = {
        "bags": list(zip(training_set.folds.tolist(), bags, strict=True)),
        "stages": [{"bags": indices.tolist(), "config": config} for indices, config in stages],
    }
    (directory / "task.json").write_text(json.dumps(task))
    _write_base_encoder(texts + [text for bag in bags for text, _, _ in bag.sentences], directory / "base")


def _write_base_encoder(texts: list[str], directory: Path) -> None:
    """Keep only the word pieces that occur twice in `texts`, and the single characters that spell the
    rest.
    """
    encoder = load_encoder(download_model(resolve_revision(BASE_ENCODER)), BASE_ENCODER)
    tokens = encoder.tokenizer.convert_ids_to_tokens(range(len(encoder.tokenizer)))
    counts = np.bincount(
        np.concatenate(encoder.tokenizer(list(set(texts)))["input_ids"]), minlength=len(tokens)
    )
    kept = [
        index
        for index, token in enumerate(tokens)
        if counts[index] > 1
        or index in encoder.tokenizer.all_special_ids
        or (len(token.removeprefix("##")) == 1 and token.isascii())
    ]
    with TemporaryDirectory() as staging_directory:
        Path(staging_directory, "vocab.txt").write_text("\n".join(tokens[index] for index in kept), "utf-8")
        encoder.tokenizer = BertTokenizer.from_pretrained(staging_directory)
    embeddings = encoder.encoder.get_input_embeddings().weight[kept].detach()
    encoder.encoder.set_input_embeddings(torch.nn.Embedding.from_pretrained(embeddings))
    encoder.encoder.config.vocab_size = len(kept)
    encoder.save(directory)
