"""The HTML report of a training job."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from bioinfuse.shared.report import render_page
from bioinfuse.shared.report.figures import GREY, render_svg
from bioinfuse.text_miner.corpus.pairs import Pair, PairGraph
from bioinfuse.text_miner.corpus.samples import Samples
from bioinfuse.text_miner.corpus.storage import CorpusMetadata
from bioinfuse.text_miner.corpus.summary import describe_exclusions
from bioinfuse.text_miner.extractors.kernel.evaluation import FALSE_POSITIVE_RATES
from bioinfuse.text_miner.extractors.kernel.model import Model
from bioinfuse.text_miner.extractors.kernel.training import OutOfFoldPredictions

# Hsieh and Tsai (2024): accuracy and F-score on 42,000 samples at 1:3, in ten random folds.
PAPER_SCORES = {"sp": (0.75, 0.75), "wl": (0.78, 0.78), "nh": (0.79, 0.79)}
KERNEL_NAMES = {"sp": "Shortest path", "wl": "Weisfeiler–Lehman", "nh": "Neighbourhood hash", "path": "Path"}
MAX_ERRORS = 4
CHARACTER_WIDTH, WORD_GAP, ARC_HEIGHT = 7.4, 14, 15  # pixels


class Word(NamedTuple):
    x: float
    text: str
    pos: str
    is_gene: bool


class Arc(NamedTuple):
    head: float
    dependent: float
    height: int
    relation: str
    on_path: bool


def render_training_report(
    metrics: dict[str, Any],
    metadata: CorpusMetadata,
    samples: Samples,
    out_of_fold: OutOfFoldPredictions,
    model: Model,
    inputs: Sequence[str],
    is_paper_data: bool,
) -> str:
    ratios = sorted({curve["ratio"] for result in metrics["results"] for curve in result["ratios"]})
    curves = {
        ratio: render_svg(partial(_plot_roc_curves, metrics["results"], ratio), f"ROC curves at 1:{ratio:g}")
        for ratio in ratios
    }
    probabilities = model.compute_probability(out_of_fold.margins)
    return render_page(
        Path(__file__).with_name("training.html"),
        **metrics,
        metadata=metadata,
        exclusions=describe_exclusions(metadata),
        model=model.settings,
        distant=samples.has_basis("knowledge"),
        inputs=inputs,
        paper=PAPER_SCORES if is_paper_data else {},
        names=KERNEL_NAMES,
        curves=curves,
        errors={
            label: [
                (samples.pairs[row], probabilities[row], *_compute_parse_layout(samples.graphs[row]))
                for row in _find_worst_errors(samples.pairs, out_of_fold, label)
            ]
            for label in (False, True)
        },
    )


def _plot_roc_curves(results: list[dict[str, Any]], ratio: float, axes: Axes) -> None:
    for result in results:
        for curve in result["ratios"]:
            if curve["ratio"] == ratio:
                axes.plot(
                    [0, *FALSE_POSITIVE_RATES],
                    [0, *curve["roc"]],
                    label=f"{result['kernel']}  (pooled AUC {curve['auc']:.3f})",
                )
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle=":")
    axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1.01))
    axes.legend(loc="lower right")


def _find_worst_errors(pairs: Sequence[Pair], out_of_fold: OutOfFoldPredictions, label: bool) -> list[int]:
    """Return the rows of the most confident errors with this `label`, at most one per article."""
    rows: dict[str, int] = {}
    for row in np.argsort(out_of_fold.margins if label else -out_of_fold.margins, kind="stable"):
        if pairs[row].label == label != out_of_fold.predicted[row]:
            rows.setdefault(pairs[row].article, int(row))
            if len(rows) == MAX_ERRORS:
                break
    return list(rows.values())


def _compute_parse_layout(graph: PairGraph) -> tuple[list[Word], list[Arc]]:
    """Lay out the tokens that the dependency path spans, with each arc above the arcs it encloses."""
    sentence = graph.sentence
    path = set(sentence.find_path(graph.first, graph.second)[0])
    words, x = {}, 0.0
    for token in range(max(0, min(path) - 2), min(len(sentence.heads), max(path) + 3)):
        text = sentence.text[sentence.starts[token] : sentence.ends[token]]
        width = CHARACTER_WIDTH * max(len(text), len(sentence.pos[token])) + WORD_GAP
        words[token] = Word(x + width / 2, text, sentence.pos[token], token in (graph.first, graph.second))
        x += width
    edges = [(sentence.heads[t], t) for t in words if sentence.heads[t] in words and sentence.heads[t] != t]
    levels, arcs = [0] * len(sentence.heads), []
    for head, token in sorted(edges, key=lambda edge: abs(edge[0] - edge[1])):
        if sentence.deps[token] != "punct" or token in path:
            low, high = sorted((head, token))
            levels[low:high] = [max(levels[low:high]) + 1] * (high - low)
            arcs.append(
                Arc(
                    words[head].x,
                    words[token].x,
                    ARC_HEIGHT * levels[low],
                    sentence.deps[token],
                    {head, token} <= path,
                )
            )
    return list(words.values()), arcs
