"""Step functions for pre-training, and the model handling that the fine-tuning step shares with them."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import partial
from typing import Any

from bioinfuse.shared.contracts.language import (
    DownloadModel,
    FinetuneEncoder,
    FinetuneSettings,
    PinModel,
    PretrainEncoder,
    PretrainSettings,
)
from bioinfuse.shared.evaluation.metrics import write_metrics
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.trainer.pretraining.corpus import CorpusFiles
from bioinfuse.trainer.pretraining.markdown import TEMPLATE_DIRECTORY, render_markdown

# Lazy, so that steps without a model do not import torch.
lazy from bioinfuse.shared.neural.devices import describe_device
lazy from bioinfuse.shared.neural.distributed import run_on_ranks
lazy from bioinfuse.shared.neural.hub import ModelRevision, download_model, resolve_revision
lazy from bioinfuse.shared.neural.loading import PretrainedModel, load_pretrained
lazy from bioinfuse.shared.neural.training import TrainingConfig
lazy from bioinfuse.trainer.pretraining.training import load_and_pretrain

type TrainingStep = PretrainEncoder | FinetuneEncoder


@implements(PinModel)
def pin_model(step: PinModel, ctx: StepContext) -> None:
    (ctx.out / "pin.json").write_text(json.dumps(asdict(resolve_revision(step.name))), encoding="utf-8")


@implements(DownloadModel)
def download_pinned_model(step: DownloadModel, ctx: StepContext) -> None:
    directory = download_model(ModelRevision(**json.loads(ctx.path(step.pin).read_bytes())))
    shutil.copytree(directory, ctx.out / "model", copy_function=shutil.copyfile)


@implements(PretrainEncoder)
def pretrain_encoder(step: PretrainEncoder, ctx: StepContext) -> None:
    corpus = CorpusFiles(map(ctx.path, step.corpus), map(ctx.path, step.generated_corpus))
    load_model = prepare_model_loader(step, ctx, with_mlm_head=True)
    settings = step.model_dump(include={"masking", "max_tokens", "held_out_terms"})
    run_training = partial(
        load_and_pretrain, load_model, corpus, build_config(TrainingConfig, step), **settings
    )
    pretrained, metrics = run_on_ranks(partial(run_training, callback=ctx), run_training, step.processes)
    pretrained.save(ctx.out / "model")
    write_model_card(step, ctx, metrics)
    write_metrics(ctx.out, metrics)
    summary = render_markdown(TEMPLATE_DIRECTORY / "pretraining.md", pretraining=metrics)
    (ctx.out / "summary.md").write_text(summary, encoding="utf-8")


def prepare_model_loader(
    step: TrainingStep, ctx: StepContext, *, with_mlm_head: bool
) -> Callable[[], PretrainedModel]:
    """Fetch the base model, and return a picklable function with which each rank loads it."""
    ctx.log(describe_device())
    ctx.progress(0, f"loading {step.base.name}")
    hub_model = _read_pinned_revision(step, ctx)
    directory = download_model(hub_model) if hub_model else ctx.path(step.base.source)
    return partial(load_pretrained, directory, step.base.name, with_mlm_head=with_mlm_head, seed=step.seed)


def build_config[Config](config_class: type[Config], step: TrainingStep) -> Config:
    """Instantiate the dataclass `config_class` from the fields of `step` that have the same names."""
    return config_class(**step.model_dump(include={field.name for field in fields(config_class)}))  # type: ignore[arg-type]


def write_model_card(
    step: TrainingStep, ctx: StepContext, pretraining_metrics: dict[str, Any] | None = None
) -> None:
    hub_model = _read_pinned_revision(step, ctx)
    card = render_markdown(
        TEMPLATE_DIRECTORY / "model_card.md",
        base_model=step.base.name,
        revision=hub_model.revision if hub_model else None,
        settings=step.model_dump(
            include={"seed", *PretrainSettings.model_fields, *FinetuneSettings.model_fields},
            exclude_none=True,
        ),
        pretraining=pretraining_metrics,
    )
    (ctx.out / "model" / "README.md").write_text(card, encoding="utf-8")


def _read_pinned_revision(step: TrainingStep, ctx: StepContext) -> ModelRevision | None:
    """Return the base model's hub revision, or None if it is a model directory."""
    return ModelRevision(**json.loads(ctx.path(step.base.source).read_bytes())) if step.base.pinned else None
