"""Steps that train the typed extractor from a base model."""

import json
from dataclasses import asdict, replace

from bioinfuse.shared.contracts.literature import ResolveEncoder, TrainTypedExtractor
from bioinfuse.shared.contracts.model_marker import MARKER
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.text_miner.steps.inputs import load_model_tables
lazy from bioinfuse.shared.evaluation.metrics import write_metrics
lazy from bioinfuse.shared.neural.hub import ModelRevision, download_model, resolve_revision
lazy from bioinfuse.text_miner.corpus.samples import Samples
lazy from bioinfuse.text_miner.corpus.storage import read_metadata, read_pairs
lazy from bioinfuse.text_miner.extractors.base import ParserVersion
lazy from bioinfuse.text_miner.extractors.kernel.evaluation import count_missed_pairs, select_training_samples
lazy from bioinfuse.text_miner.extractors.registry import load_extractor
lazy from bioinfuse.text_miner.extractors.transformer.encoder import RelationEncoder, load_encoder
lazy from bioinfuse.text_miner.extractors.typed.fine_tuning import FineTuningSettings, train_typed_extractor
lazy from bioinfuse.text_miner.extractors.typed.model import TypedExtractor


@implements(ResolveEncoder)
def resolve_encoder(step: ResolveEncoder, ctx: StepContext) -> None:
    (ctx.out / "revision.json").write_text(json.dumps(asdict(resolve_revision(step.name))))


def _load_base(
    step: TrainTypedExtractor, parser: ParserVersion, ctx: StepContext
) -> TypedExtractor | RelationEncoder:
    path = ctx.path(step.base)
    if not path.is_dir():
        if path.name != "revision.json":
            raise InputError(
                f"`base_model` must be a model directory or a hub name; found the file {path.name}."
            )
        revision = ModelRevision(**json.loads(path.read_bytes()))
        return load_encoder(download_model(revision), revision.name, step.seed)
    if not (path / MARKER).exists():
        return load_encoder(path, path.name, step.seed)
    base = load_extractor(path)
    if not isinstance(base, TypedExtractor):
        raise InputError(
            "`base_model` is a plain kernel model. Give builtin:ggi, a model trained from it, or an encoder."
        )
    if base.parser != parser:
        raise InputError(
            f"`base_model` needs the parser {' '.join(base.parser)}; the corpus has {' '.join(parser)}."
        )
    return base


@implements(TrainTypedExtractor)
def train_from_base_model(step: TrainTypedExtractor, ctx: StepContext) -> None:
    path = ctx.path(step.corpus)
    metadata, corpus = read_metadata(path), Samples(list(read_pairs(path)))
    samples = select_training_samples(corpus, step.model_copy(update={"group_by": "article"}), step.seed)
    parser = ParserVersion(metadata.parser, metadata.parser_version)
    extractor, metrics = train_typed_extractor(
        samples.pairs,
        _load_base(step, parser, ctx),
        parser,
        FineTuningSettings(step.epochs, step.learning_rate, step.folds, step.clean_labels, step.seed),
        count_missed_pairs(corpus, metadata.counts.get("gold_pairs", 0)),
        ctx.progress,
    )
    genes, knowledge = load_model_tables(step, corpus.pairs, ctx)
    replace(extractor, genes=genes, knowledge=knowledge).save(ctx.out / "model")
    pair_scores = {name: metrics["selected"][name] for name in ("precision", "recall", "f1")}
    metrics["selected"] = metrics["selected"] | {
        "threshold": extractor.threshold,
        "article_pairs": pair_scores,
    }
    sizes = {
        "samples": len(samples),
        "positives": int(samples.labels.sum()),
        "distant": samples.has_basis("knowledge"),
    }
    write_metrics(ctx.out, sizes | metrics | {"corpus": {**metadata.counts, "problems": metadata.problems}})
