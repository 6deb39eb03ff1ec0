"""Build `builtin:ggi`: python -m bioinfuse.text_miner.builtin_model DATA_DIRECTORY WORK_DIRECTORY

DATA_DIRECTORY has the files that `sources.py` names. Results in WORK_DIRECTORY are reused, so the encoder's
folds
may be trained on another host: python -m bioinfuse.text_miner.extractors.transformer.training WORK/encoder
FOLD
"""

import json
import shutil
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from bioinfuse.shared.builtin import get_builtin_path
from bioinfuse.shared.contracts.literature import DEFAULT_PARSER
from bioinfuse.text_miner.builtin_model.lexicon_training import select_shipped_genes, train_lexicon
from bioinfuse.text_miner.builtin_model.relation_data import FOLDS, build_training_set, write_encoder_task
from bioinfuse.text_miner.builtin_model.sources import GENE_FILE, Sources
from bioinfuse.text_miner.extractors.base import ParserVersion
from bioinfuse.text_miner.extractors.typed.bags import Floats
from bioinfuse.text_miner.extractors.typed.cross_validation import (
    decide_out_of_fold,
    fit_rule,
    predict_out_of_fold,
    score_decisions,
)
from bioinfuse.text_miner.extractors.typed.kernel_heads import KernelHeadsTrainer
from bioinfuse.text_miner.extractors.typed.model import ENCODER_DIRECTORY, TypedExtractor
from bioinfuse.text_miner.extractors.typed.training_set import TrainingSet
from bioinfuse.text_miner.knowledge import KnowledgeBase
from bioinfuse.text_miner.normalization.gene_files import read_genes
from bioinfuse.text_miner.normalization.lexicon import LEXICON_FILE
from bioinfuse.text_miner.parsing import load_parser
lazy from bioinfuse.text_miner.extractors.transformer.training import run_fold


def train_encoder(data: TrainingSet, texts: list[str], directory: Path) -> Floats:
    """Train the folds and the final encoder that `directory` lacks. Return the out-of-fold logits."""
    if not (directory / "task.json").exists():
        write_encoder_task(data, texts, directory)
    for fold in range(-1, FOLDS):
        if not (directory / (ENCODER_DIRECTORY if fold < 0 else f"logits-{fold}.npy")).exists():
            run_fold(directory, fold)
    return predict_out_of_fold(
        data, lambda fold, bags: np.load(directory / f"logits-{fold}.npy")[: len(bags.pairs)]
    )


def build_model(sources: Sources, work_directory: Path, output_directory: Path, with_encoder: bool) -> None:
    genes, documents = (
        select_shipped_genes(read_genes(sources.directory / GENE_FILE)),
        sources.read_mentions(),
    )
    train_lexicon(documents, genes).write(output_directory / LEXICON_FILE)
    data = build_training_set(sources, work_directory)
    trainer = KernelHeadsTrainer(data)
    members = [predict_out_of_fold(data, lambda fold, bags: trainer.fit_heads(fold).compute_margins(bags))]
    shutil.rmtree(output_directory / ENCODER_DIRECTORY, ignore_errors=True)
    if with_encoder:
        members.append(
            train_encoder(data, [document.text for document in documents], work_directory / "encoder")
        )
        shutil.copytree(work_directory / "encoder" / ENCODER_DIRECTORY, output_directory / ENCODER_DIRECTORY)
    missed_count = sum(len(document.relations or ()) for document in sources.read_relations()) - sum(
        bool(pair.label) for pair in data.main.first_pairs
    )
    for count, name in enumerate(["kernel", "kernel and encoder"][: len(members)], 1):
        print(
            name,
            json.dumps(score_decisions(data.main, decide_out_of_fold(data, members[:count]), missed_count)),
        )
    parser = ParserVersion(DEFAULT_PARSER, load_parser(DEFAULT_PARSER).version)
    articles = frozenset(pair.article for pair in data.bags.pairs if pair.article.isdecimal())
    TypedExtractor(
        parser, trainer.fit_heads(), None, fit_rule(data, members), articles, genes, KnowledgeBase()
    ).save(output_directory)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--output-directory", type=Path, default=get_builtin_path("ggi"))
    parser.add_argument(
        "--encoder", action="store_true", help="also fine-tune the transformer, which needs a GPU to be quick"
    )
    arguments = parser.parse_args()
    for directory in (arguments.work_directory, arguments.output_directory):
        directory.mkdir(parents=True, exist_ok=True)
    build_model(
        Sources(arguments.data_directory),
        arguments.work_directory,
        arguments.output_directory,
        arguments.encoder,
    )
