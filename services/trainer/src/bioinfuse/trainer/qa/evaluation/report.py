"""The HTML report and the Markdown summary of a question-answering job."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from bioinfuse.shared.report import render_page
from bioinfuse.shared.report.figures import GREY, render_svg
from bioinfuse.trainer.pretraining.markdown import render_markdown
from bioinfuse.trainer.qa.questions import Answer, Question

TEMPLATE_DIRECTORY = Path(__file__).parent
MAX_EXAMPLES = 12
# Accuracy on MedMCQA's validation set, as reported in the BioOntoBERT paper.
PAPER_ACCURACIES = {"BERT": 0.35, "BioBERT": 0.38, "SciBERT": 0.39, "PubMedBERT": 0.40, "BioOntoBERT": 0.4272}
MEDMCQA_VALIDATION_SHAPE = (4183, 21)  # questions, subjects


def describe_effect(effect: dict[str, Any]) -> str:
    """Return one sentence on `effect`, the paired comparison with and without pre-training."""
    low, high = (100 * bound for bound in effect["interval"])
    statistics = f"{100 * effect['difference']:+.1f} points "
    statistics += f"(95% interval {low:+.1f} to {high:+.1f}; p = {effect['p']:.2g}; "
    statistics += "one seed)" if effect["seeds"] == 1 else f"{effect['seeds']} seeds)"
    if effect["p"] >= 0.05:
        return f"Ontology pre-training made no clear difference: {statistics}."
    return f"Ontology pre-training {'helped' if effect['difference'] > 0 else 'hurt'}: {statistics}."


def render_summary(metrics: dict[str, Any]) -> str:
    return render_markdown(TEMPLATE_DIRECTORY / "summary.md", metrics=metrics)


def render_report(
    metrics: dict[str, Any], questions: Sequence[Question], answers: Sequence[Answer], inputs: Sequence[str]
) -> str:
    figures = {}
    if metrics["scored"]:
        baseline = metrics["always_a_accuracy"]
        figures["models"] = _plot_accuracies(metrics["results"], "model", baseline)
        curves = {result["model"]: result["training"]["losses"] for result in metrics["results"]}
        figures["finetuning"] = _plot_losses(curves, "Fine-tuning loss")
        figures["coverage"] = _plot_coverage(metrics["coverage"])
        if metrics["subjects"]:
            figures["subjects"] = _plot_accuracies(metrics["subjects"][:30], "subject", baseline)
    if metrics["pretraining"]:
        curves = {"masked tokens": metrics["pretraining"]["losses"]}
        figures["pretraining"] = _plot_losses(curves, "Pre-training loss")
    is_paper_data = (metrics["scored"], len(metrics.get("subjects", ()))) == MEDMCQA_VALIDATION_SHAPE
    return render_page(
        TEMPLATE_DIRECTORY / "report.html",
        metrics=metrics,
        figures=figures,
        examples=list(zip(questions, answers, strict=True))[:MAX_EXAMPLES],
        inputs=inputs,
        paper_accuracies=PAPER_ACCURACIES if is_paper_data else {},
    )


def _plot_accuracies(rows: list[dict[str, Any]], label_key: str, baseline_accuracy: float) -> str:
    def draw_axes(axes: Axes) -> None:
        values = [100 * row["accuracy"] for row in rows]
        errors = [[abs(100 * (row["interval"][bound] - row["accuracy"])) for row in rows] for bound in (0, 1)]
        axes.errorbar(values, range(len(rows)), xerr=errors, fmt="o", capsize=3)
        axes.axvline(100 * baseline_accuracy, color=GREY, linestyle="--")
        axes.set_yticks(range(len(rows)), [row[label_key].rpartition("/")[2][:30] for row in rows])
        axes.set(xlabel="Accuracy (%)", ylim=(len(rows) - 0.5, -0.5))

    return render_svg(draw_axes, f"Accuracy by {label_key}", (5.0, max(2.0, 0.8 + 0.22 * len(rows))))


def _plot_coverage(points: list[dict[str, float]]) -> str:
    def draw_axes(axes: Axes) -> None:
        axes.plot(*([100 * point[key] for point in points] for key in ("coverage", "accuracy")), "o-")
        axes.set(xlabel="Questions answered, most confident first (%)", ylabel="Accuracy (%)", xlim=(0, 103))

    return render_svg(draw_axes, "Accuracy against coverage", (5.0, 2.8))


def _plot_losses(curves: dict[str, list[float]], title: str) -> str:
    def draw_axes(axes: Axes) -> None:
        for name, losses in curves.items():
            progress = [100 * (index + 1) / len(losses) for index in range(len(losses))]
            axes.plot(progress, losses, label=name.rpartition("/")[2])
        axes.set(xlabel="Training progress (%)", ylabel="Loss")
        axes.legend()

    return render_svg(draw_axes, title, (5.0, 2.8))
