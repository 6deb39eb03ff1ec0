"""Steps from a corpus to a model."""

import json

lazy from safetensors.numpy import load_file, save_file

from bioinfuse.shared.contracts.literature import EvaluateKernel, TrainExtractor
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.text_miner.steps.inputs import load_model_tables
lazy from bioinfuse.shared.evaluation.metrics import write_metrics
lazy from bioinfuse.text_miner.corpus.samples import Samples
lazy from bioinfuse.text_miner.corpus.storage import read_metadata, read_pairs
lazy from bioinfuse.text_miner.extractors.kernel.evaluation import (
    compute_scores,
    count_missed_pairs,
    evaluate_kernel,
    score_all_negative_baseline,
    score_signal_rule,
    select_training_samples,
)
lazy from bioinfuse.text_miner.extractors.kernel.model import Model
lazy from bioinfuse.text_miner.extractors.kernel.model_selection import (
    has_noisy_labels,
    select_kernel,
    train_final_model,
)
lazy from bioinfuse.text_miner.extractors.kernel.training import OutOfFoldPredictions


@implements(EvaluateKernel)
def cross_validate_kernel(step: EvaluateKernel, ctx: StepContext) -> None:

    path = ctx.path(step.corpus)
    corpus, gold_pairs = Samples(list(read_pairs(path))), read_metadata(path).counts.get("gold_pairs", 0)
    result, out_of_fold = evaluate_kernel(step.kernel, corpus, step, step.seed, gold_pairs, ctx.progress)
    (ctx.out / "result.json").write_text(json.dumps(result))
    save_file(out_of_fold._asdict(), ctx.out / "out_of_fold.safetensors")


@implements(TrainExtractor)
def train_extractor(step: TrainExtractor, ctx: StepContext) -> None:

    path = ctx.path(step.corpus)
    metadata, corpus = read_metadata(path), Samples(list(read_pairs(path)))
    samples, prevalence = select_training_samples(corpus, step, step.seed), float(corpus.labels.mean())
    results = [json.loads(ctx.path(ref).read_bytes()) for ref in step.results]
    best = select_kernel(results)
    kernel = results[best]["kernel"]
    compared_predictions = OutOfFoldPredictions(**load_file(ctx.path(step.out_of_fold[best])))
    ctx.progress(0.1, f"training {kernel}")
    training_settings = step.model_copy(
        update={"clean_labels": step.clean_labels and has_noisy_labels(results[best])}
    )
    settings, svm, out_of_fold, noisy_label_count = train_final_model(
        kernel, samples, compared_predictions, prevalence, metadata, training_settings, step.seed
    )

    model = Model(settings, svm, *load_model_tables(step, corpus.pairs, ctx))
    model.save(ctx.out / "model")

    missed_count = count_missed_pairs(corpus, metadata.counts.get("gold_pairs", 0))
    selected = compute_scores(samples, out_of_fold, missed_count)
    metrics = {
        "samples": len(samples),
        "positives": int(samples.labels.sum()),
        "natural_share": prevalence,
        "folds": int(out_of_fold.folds.max()) + 1,
        "group_by": step.group_by,
        "results": results,
        "always_no": score_all_negative_baseline(samples),
        "no_learning": score_signal_rule(samples, missed_count),
        "selected": {
            "kernel": kernel,
            **selected,
            "threshold": model.threshold,
            "doubted_labels": noisy_label_count,
        },
        "corpus": {**metadata.counts, "problems": metadata.problems},
    }
    write_metrics(ctx.out, metrics)
    save_file(out_of_fold._asdict(), ctx.out / "out_of_fold.safetensors")
