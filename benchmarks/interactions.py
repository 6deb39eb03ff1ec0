"""The accuracy figures of docs/gene-interactions.md, on AIMed, BioRED, KEGG's labels and NLM-Gene."""

from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.harness import Table, get_data_directory
from bioinfuse.shared.contracts.literature import DEFAULT_PARSER, TrainingSettings
from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.corpus.distant_supervision import label_pairs
from bioinfuse.text_miner.corpus.samples import Samples
from bioinfuse.text_miner.corpus.storage import CorpusMetadata
from bioinfuse.text_miner.documents import collect
from bioinfuse.text_miner.extractors.kernel.evaluation import (
    compute_scores,
    count_missed_pairs,
    evaluate_kernel,
    select_training_samples,
)
from bioinfuse.text_miner.extractors.kernel.model import Model
from bioinfuse.text_miner.extractors.kernel.model_selection import train_final_model
from bioinfuse.text_miner.extractors.kernel.training import OutOfFoldPredictions
from bioinfuse.text_miner.kernels import FEATURE_EXTRACTORS
from bioinfuse.text_miner.kernels.cues import count_signals
from bioinfuse.text_miner.knowledge import KnowledgeBase, read_knowledge
from bioinfuse.text_miner.normalization.gene_files import read_genes
from bioinfuse.text_miner.normalization.genes import GeneTable
from bioinfuse.text_miner.normalization.tagger import Tagger
from bioinfuse.text_miner.parsing import load_parser

table = Table("Gene interactions: positive class, 10 folds by article unless a test set is named")


def find_files(*patterns: str) -> list[Path]:
    return [
        path for pattern in patterns for path in sorted((get_data_directory() / "literature").glob(pattern))
    ]


def parse_corpus(documents) -> tuple[Samples, int]:
    counts = Counter()
    pairs = list(find_pairs(documents, load_parser(DEFAULT_PARSER), counts))
    return Samples(pairs), counts["gold_pairs"]


def concatenate_corpora(*parts: tuple[Samples, int]) -> tuple[Samples, int]:
    return Samples([pair for samples, _ in parts for pair in samples.pairs]), sum(gold for _, gold in parts)


def report_metrics(case: str, kernel: str, metrics: dict, **extra) -> None:
    pair_metrics = metrics.get("article_pairs", metrics)
    table.note(
        case, kernel=kernel, **{name: pair_metrics[name] for name in ("precision", "recall", "f1")}, **extra
    )


def cross_validate(case: str, corpus: Samples, gold_pairs: int, kernels=("path",)) -> OutOfFoldPredictions:
    for kernel in kernels:
        result, out_of_fold = evaluate_kernel(kernel, corpus, TrainingSettings(), gold_pairs=gold_pairs)
        paper = result["paper_protocol"]
        other = {"auc_by_pair": result["folds_by"]["pair"]["auc"], "paper_accuracy": paper["accuracy"]}
        report_metrics(
            case,
            kernel,
            result,
            auc=result["auc"],
            **other,
            paper_f=paper["weighted_f1"],
            n=len(out_of_fold.folds),
        )
    return out_of_fold


def train_model(
    case: str, corpus: Samples, out_of_fold: OutOfFoldPredictions, settings: TrainingSettings
) -> Model:
    samples = select_training_samples(corpus, settings, 0)
    model_settings, svm, out_of_fold, noisy_label_count = train_final_model(
        "path", samples, out_of_fold, corpus.labels.mean(), CorpusMetadata("", ""), settings, 0
    )
    if noisy_label_count:
        metrics = compute_scores(samples, out_of_fold)
        report_metrics(case, "path, cleaned", metrics, auc=metrics["auc"])
    return Model(model_settings, svm, GeneTable(), KnowledgeBase())


def score_test_set(case: str, name: str, test_set: tuple[Samples, int], margins, predictions) -> None:
    samples, gold_pairs = test_set
    out_of_fold = OutOfFoldPredictions(margins, predictions, np.zeros(len(samples), int))
    report_metrics(case, name, compute_scores(samples, out_of_fold, count_missed_pairs(samples, gold_pairs)))


def evaluate_gold_corpus(name: str, train_file: str, test_file: str, kernels):
    """Features were developed on the training file alone, so the test file is also scored by itself."""
    train, test_set = (parse_corpus(collect(find_files(pattern))) for pattern in (train_file, test_file))
    combined = concatenate_corpora(train, test_set)
    cross_validate(name, *combined, kernels)
    out_of_fold = evaluate_kernel("path", train[0], TrainingSettings(folds=3))[1]
    score_test_set(
        f"{name}, test file",
        "path",
        test_set,
        *train_model(name, train[0], out_of_fold, TrainingSettings()).predict(test_set[0].pairs),
    )
    return combined, test_set


def evaluate_distant_supervision(genes: GeneTable, test_sets: dict) -> None:
    """Label the abstracts with KEGG, excluding BioRED's by id and by title."""
    biored = list(collect(find_files("biored/*")))
    seen = {document.id for document in biored} | {document.text[:50].lower() for document in biored}
    documents = (
        d for d in collect(find_files("abstracts/*")) if seen.isdisjoint((d.article, d.text[:50].lower()))
    )
    knowledge = read_knowledge(find_files("knowledge/kegg/hsa05*"), genes)
    corpus = Samples(list(label_pairs(parse_corpus(documents)[0].pairs, knowledge)))
    out_of_fold = cross_validate("KEGG 1:3", corpus, 0, FEATURE_EXTRACTORS)
    for kernel in ("sp", "wl", "nh"):
        result = evaluate_kernel(
            kernel, select_training_samples(corpus, TrainingSettings(), 0), TrainingSettings(mark_genes=False)
        )[0]
        paper = result["paper_protocol"]
        report_metrics(
            "KEGG 1:3, genes unmarked",
            kernel,
            result,
            auc=result["auc"],
            paper_accuracy=paper["accuracy"],
            paper_f=paper["weighted_f1"],
        )
    models = {
        "path, cleaned": train_model("KEGG 1:3", corpus, out_of_fold, TrainingSettings()),
        "path": train_model("KEGG 1:3", corpus, out_of_fold, TrainingSettings(clean_labels=False)),
    }
    for case, test_set in test_sets.items():
        for name, model in models.items():
            score_test_set(case, name, test_set, *model.predict(test_set[0].pairs))
        counts = np.array([count_signals(graph) for graph in test_set[0].graphs])
        score_test_set(case, "two signals, no learning", test_set, counts, counts >= 2)
        score_test_set(case, "co-occurrence", test_set, counts, counts >= 0)


def evaluate_tagger(genes: GeneTable) -> None:
    """Exact spans, of genes of every species, with the human names alone."""
    tagger, correct_count, predicted_count, gold = Tagger(genes), 0, 0, 0
    for document in collect(find_files("abstracts/NLMgene_Test.PubTator")):
        measured, reference = (
            {m.spans for m in annotated_document.mentions}
            for annotated_document in (tagger.normalize(document), document)
        )
        correct_count += len(measured & reference)
        predicted_count += len(measured)
        gold += len(reference)
    table.note(
        "NLM-Gene, test file",
        kernel="tagger",
        precision=correct_count / predicted_count,
        recall=correct_count / gold,
        f1=2 * correct_count / (predicted_count + gold),
    )


if __name__ == "__main__":
    human = read_genes(*find_files("Homo_sapiens.gene_info.gz"))
    evaluate_tagger(human)
    evaluate_gold_corpus("AIMed", "ppi/AIMed-train.xml", "ppi/AIMed-test.xml", FEATURE_EXTRACTORS)
    for name in ("IEPA", "LLL"):
        cross_validate(name, *parse_corpus(collect(find_files(f"ppi/{name}-*"))))
    combined, dev = evaluate_gold_corpus(
        "BioRED", "biored/Train.PubTator", "biored/Dev.PubTator", FEATURE_EXTRACTORS
    )
    evaluate_distant_supervision(human, {"KEGG → BioRED": combined, "KEGG → BioRED, test file": dev})
    table.show()
