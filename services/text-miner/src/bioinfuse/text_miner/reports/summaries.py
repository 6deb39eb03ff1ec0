"""`summary.md`, which the command line prints."""

from collections.abc import Iterable, Sequence
from typing import Any

from bioinfuse.shared.io.markdown_output import escape_markdown
from bioinfuse.text_miner.corpus.storage import CorpusMetadata
from bioinfuse.text_miner.corpus.summary import format_read_statistics

METRIC_NAMES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
}
TYPED_METRIC_NAMES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "typed_f1": "Typed F1",
    "sign": "Sign",
    "direction": "Direction",
    "auc": "AUC",
}
MAX_SUMMARY_EDGES = 10


def _format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def format_training_summary(metrics: dict[str, Any], metadata: CorpusMetadata) -> str:
    selected = metrics["selected"]
    rows = [(result["kernel"], result) for result in metrics["results"]] + [
        ("two signals, no learning", metrics["no_learning"]),
        ("always no", metrics["always_no"]),
    ]
    if selected["doubted_labels"]:
        rows.insert(-2, (f"{selected['kernel']}, cleaned labels", selected))
    folds = "at random" if metrics["group_by"] == "none" else f"by {metrics['group_by']}"
    model_description = f"The model uses `{selected['kernel']}`"
    if selected["doubted_labels"]:
        model_description += f", trained without {selected['doubted_labels']:,} noisy labels"
    if "article_pairs" in selected:
        model_description += (
            f". Counting each gene pair once per article, its F1 is {selected['article_pairs']['f1']:.3f}"
        )
    table = _format_table(
        ["Kernel", *METRIC_NAMES.values()],
        ([name, *(f"{row[s]:.3f}" for s in METRIC_NAMES)] for name, row in rows),
    )
    return (
        f"{metrics['samples']:,} pairs, {metrics['positives']:,} positive; {metrics['folds']} folds "
        f"{folds}.\n\n{table}\n{model_description}.\n\n{format_read_statistics(metadata)}"
    )


def format_typed_summary(metrics: dict[str, Any], metadata: CorpusMetadata) -> str:
    rows = (
        [
            result["model"],
            *("–" if result[key] is None else f"{result[key]:.3f}" for key in TYPED_METRIC_NAMES),
        ]
        for result in [*metrics["results"], metrics["no_learning"]]
    )
    size = "{samples:,} pairs, {positives:,} positive; {folds} folds by article; F1 per gene pair."
    notes = "".join(f"{note}\n\n" for note in metrics["notes"])
    table = _format_table(["Model", *TYPED_METRIC_NAMES.values()], rows)
    return f"{size.format(**metrics)}\n\n{table}\n{notes}{format_read_statistics(metadata)}"


def format_network_summary(network: dict[str, Any], metadata: CorpusMetadata) -> str:
    """`network` is the content of `network.json`."""
    names, edges = [escape_markdown(gene[1]) for gene in network["genes"]], network["edges"]
    rows = (
        [
            names[edge["a"]],
            describe_type(edge["type"], edge["directed"]),
            names[edge["b"]],
            f"{edge['score']:.3f}",
            str(edge["counts"][0]),
        ]
        for edge in edges[:MAX_SUMMARY_EDGES]
    )
    table = _format_table(["Gene", "Relation", "Gene", "Score", "Articles"], rows) + "\n" if edges else ""
    merged = (
        " Mouse and rat genes are merged with their human orthologs."
        if any(gene[2] for gene in network["genes"])
        else ""
    )
    size = f"{len(edges):,} interactions among {len(names):,} genes."
    return f"{size}{merged}\n\n{table}{format_read_statistics(metadata)}"


def describe_type(kind: str, is_directed: bool) -> str:
    return kind if kind != "associated" else "acts on" if is_directed else "is associated with"
