"""Steps that write `report.html` and `summary.md`. No other step depends on them."""

import json
from pathlib import Path
from typing import Any

lazy from safetensors.numpy import load_file

from bioinfuse.shared.contracts.literature import (
    ReportKernelTraining,
    ReportNetwork,
    ReportStep,
    ReportTypedTraining,
)
from bioinfuse.shared.runtime.context import StepContext, implements
lazy from bioinfuse.text_miner.corpus.samples import Samples
lazy from bioinfuse.text_miner.corpus.storage import CorpusMetadata, read_metadata, read_pairs
lazy from bioinfuse.text_miner.extractors.kernel.evaluation import select_training_samples
lazy from bioinfuse.text_miner.extractors.kernel.model import Model
lazy from bioinfuse.text_miner.extractors.kernel.training import OutOfFoldPredictions
lazy from bioinfuse.text_miner.extractors.registry import load_extractor
lazy from bioinfuse.text_miner.reports.pages import render_network_report, render_typed_report
lazy from bioinfuse.text_miner.reports.summaries import (
    format_network_summary,
    format_training_summary,
    format_typed_summary,
)
lazy from bioinfuse.text_miner.reports.training import render_training_report


def _read_metrics(step: ReportStep, ctx: StepContext) -> Any:
    return json.loads(ctx.path(step.metrics).read_bytes())


def _write_reports(directory: Path, summary: str, page: str) -> None:
    (directory / "summary.md").write_text(summary, encoding="utf-8")
    (directory / "report.html").write_text(page, encoding="utf-8")


@implements(ReportKernelTraining)
def report_kernel_training(step: ReportKernelTraining, ctx: StepContext) -> None:
    metrics, path, model = (
        _read_metrics(step, ctx),
        ctx.path(step.corpus),
        load_extractor(ctx.path(step.model)),
    )
    assert isinstance(model, Model)
    metadata, samples = (
        read_metadata(path),
        select_training_samples(Samples(list(read_pairs(path))), step, step.seed),
    )
    out_of_fold = OutOfFoldPredictions(**load_file(ctx.path(step.out_of_fold)))
    page = render_training_report(
        metrics, metadata, samples, out_of_fold, model, step.inputs, step.is_paper_data
    )
    _write_reports(ctx.out, format_training_summary(metrics, metadata), page)


@implements(ReportTypedTraining)
def report_typed_training(step: ReportTypedTraining, ctx: StepContext) -> None:
    metrics, metadata = _read_metrics(step, ctx), read_metadata(ctx.path(step.corpus))
    _write_reports(
        ctx.out, format_typed_summary(metrics, metadata), render_typed_report(metrics, metadata, step.inputs)
    )


@implements(ReportNetwork)
def report_network(step: ReportNetwork, ctx: StepContext) -> None:
    metrics, network = _read_metrics(step, ctx), ctx.path(step.network).read_text(encoding="utf-8")
    metadata = CorpusMetadata(metrics["parser"], metrics["parser_version"], metrics, metrics["problems"])
    summary = format_network_summary(json.loads(network), metadata)
    _write_reports(ctx.out, summary, render_network_report(network, metrics, metadata, step.inputs))
