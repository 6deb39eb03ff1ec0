"""The network explorer, and the report of a typed extractor's training."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from bioinfuse.shared.report import render_page
from bioinfuse.text_miner.corpus.storage import CorpusMetadata
from bioinfuse.text_miner.corpus.summary import describe_exclusions
from bioinfuse.text_miner.reports.summaries import TYPED_METRIC_NAMES


def _render_template(name: str, metadata: CorpusMetadata, inputs: Sequence[str], **values: Any) -> str:
    template = Path(__file__).with_name(name)
    return render_page(
        template, metadata=metadata, exclusions=describe_exclusions(metadata), inputs=inputs, **values
    )


def render_network_report(
    network_json: str, metrics: dict[str, Any], metadata: CorpusMetadata, inputs: Sequence[str]
) -> str:
    data = Markup(network_json.replace("<", "\\u003c"))  # users' text cannot close the script element
    return _render_template("network.html", metadata, inputs, counts=metrics, data=data)


def render_typed_report(metrics: dict[str, Any], metadata: CorpusMetadata, inputs: Sequence[str]) -> str:
    return _render_template("typed_training.html", metadata, inputs, columns=TYPED_METRIC_NAMES, **metrics)
