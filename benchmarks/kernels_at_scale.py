"""Training at the paper's two sizes, after parsing: CPU seconds and peak memory, kernel by kernel.

The sentences are generated: AIMed's parses, with a fraction of their words and tags resampled, and
positives subsampled to the paper's rate. At 42,000 samples the time is the job's whole step: reading, ten
tuned folds and the other comparisons. At 390,000 it is reading, tuning and training one model.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Table, get_data_directory, get_peak_memory_mb, measure, run_json
from bioinfuse.shared.contracts.literature import DEFAULT_PARSER, TrainingSettings
from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.corpus.pairs import GENE
from bioinfuse.text_miner.corpus.samples import Samples
from bioinfuse.text_miner.corpus.storage import CorpusMetadata, read_pairs, write_corpus
from bioinfuse.text_miner.documents import collect
from bioinfuse.text_miner.extractors.kernel.evaluation import evaluate_kernel
from bioinfuse.text_miner.extractors.kernel.svm_models import build_problem
from bioinfuse.text_miner.extractors.kernel.training import SvmTrainer
from bioinfuse.text_miner.kernels import FEATURE_EXTRACTORS
from bioinfuse.text_miner.parsing import load_parser

SIZES = {42_000: 1 / 4, 390_000: 1 / 39}  # sample count → prevalence
RESAMPLED_FRACTION = 0.15


def generate_pairs(source_pairs, size: int, prevalence: float):
    """Three pairs to a sentence and three sentences to an article, about as in the paper."""
    rng = np.random.default_rng(0)
    by_sentence = {}
    for pair in source_pairs:
        by_sentence.setdefault((pair.document, pair.offset), []).append(pair)
    sources = [pairs for pairs in by_sentence.values() if len(pairs) >= 3]
    tokens = [
        token
        for pairs in sources
        for s in [pairs[0].graph.sentence]
        for token in zip(s.lemmas, s.pos, strict=True)
        if token[0] != GENE
    ]
    source_prevalence = np.mean([np.mean([pair.label for pair in pairs]) for pairs in sources])
    for index in range(size // 3):
        pairs = sources[rng.integers(len(sources))]
        sentence = pairs[0].graph.sentence
        lemmas, pos = list(sentence.lemmas), list(sentence.pos)
        for token in np.flatnonzero(rng.random(len(lemmas)) < RESAMPLED_FRACTION):
            if lemmas[token] != GENE:
                lemmas[token], pos[token] = tokens[rng.integers(len(tokens))]
        sentence, article = replace(sentence, words=lemmas, lemmas=lemmas, pos=pos), str(index // 3)
        for row in rng.permutation(len(pairs))[:3]:
            pair = pairs[row]
            label = bool(pair.label and rng.random() < prevalence / source_prevalence)
            graph = replace(pair.graph, sentence=sentence)
            yield replace(pair, document=article, article=article, offset=index, graph=graph, label=label)


def train_kernel(kernel: str, path: Path) -> None:
    samples = Samples(list(read_pairs(path)))
    if len(samples) == min(SIZES):
        evaluate_kernel(kernel, samples, TrainingSettings())
    else:
        trainer = SvmTrainer(build_problem(kernel, samples.graphs), samples, samples.assign_groups("article"))
        trainer.fit_model(trainer.tune_hyperparameters(np.arange(len(samples))).cost)


def main() -> None:

    table = Table("Training on generated sentences")
    source_pairs = list(
        find_pairs(
            collect([get_data_directory() / "literature/ppi/AIMed-train.xml"]), load_parser(DEFAULT_PARSER)
        )
    )
    with tempfile.TemporaryDirectory() as directory:
        for size, prevalence in SIZES.items():
            write_corpus(
                Path(directory, "corpus.parquet"),
                generate_pairs(source_pairs, size, prevalence),
                CorpusMetadata(DEFAULT_PARSER, ""),
            )
            for kernel in FEATURE_EXTRACTORS:
                cost = run_json(
                    sys.executable, "-m", __spec__.name, kernel, Path(directory, "corpus.parquet")
                )
                table.note(f"{kernel}-{size}", **cost)
    table.show()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        seconds = measure(lambda: train_kernel(sys.argv[1], Path(sys.argv[2]))).cpu
        print(json.dumps({"ours_s": seconds, "peak_mb": get_peak_memory_mb()}))
    else:
        main()
