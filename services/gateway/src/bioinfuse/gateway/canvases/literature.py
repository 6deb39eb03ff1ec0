"""The literature kinds. Documents are read once, then tagged, parsed and scored in shards."""

from collections.abc import Sequence

from bioinfuse.gateway.plan import Plan, StepHandle, canvas, prediction_canvas, predictor
from bioinfuse.shared.contracts import literature as steps
from bioinfuse.shared.contracts.base import Ref
from bioinfuse.shared.contracts.literature import (
    FAMILY,
    GeneNetwork,
    GgiCorpus,
    GgiTrain,
    MiningSpec,
    TrainingSettings,
)
from bioinfuse.shared.contracts.predict import Predict

SHARD_BYTES = 2**19  # about 300 abstracts without annotations
MAX_SHARDS, QUERY_SHARDS = 64, 16


@canvas(GgiCorpus)
def plan_corpus(spec: GgiCorpus, plan: Plan) -> None:
    plan.publish(_plan_labelling(spec, spec.genes, plan), "corpus.parquet", "metrics.json", "summary.md")


@canvas(GgiTrain)
def plan_training(spec: GgiTrain, plan: Plan) -> None:
    base = spec.base_model
    if not spec.genes and isinstance(base, Ref) and steps.MODEL_GENES in plan.get_artifact(base).files:
        genes: Ref | None = base
    else:
        genes = spec.genes
    corpus, known = spec.corpus, None
    if corpus is None:
        labelled = _plan_labelling(spec, genes, plan)
        corpus, known = labelled["corpus.parquet"], labelled["known.json"]
    else:
        plan.add_check("corpus", steps.CheckCorpus(corpus=corpus))
        _add_checks(spec, plan)
    settings = {name: getattr(spec, name) for name in [*TrainingSettings.model_fields, "seed"]}
    inputs = plan.list_input_names([*spec.documents, *spec.knowledge, spec.corpus, spec.genes, base])
    if base:
        if not isinstance(base, Ref):
            base = plan.add("find the encoder", steps.ResolveEncoder(name=base))["revision.json"]
        typed = steps.TrainTypedExtractor(
            corpus=corpus,
            base=base,
            epochs=spec.epochs,
            learning_rate=spec.learning_rate,
            known=known,
            genes=genes,
            **settings,
        )
        plan.publish(trained := plan.add("train", typed))
        plan.publish(
            plan.add(
                "report",
                steps.ReportTypedTraining(inputs=inputs, metrics=trained["metrics.json"], corpus=corpus),
            )
        )
        return
    # Label cleaning applies only to the final model, so changing it reuses the cross-validation.
    evaluation_settings = settings | {"clean_labels": False}
    runs = [
        plan.add(
            f"cross-validate {kernel}",
            steps.EvaluateKernel(corpus=corpus, kernel=kernel, **evaluation_settings),
        )
        for kernel in dict.fromkeys(spec.kernels)
    ]
    training = steps.TrainExtractor(
        corpus=corpus,
        results=[run["result.json"] for run in runs],
        out_of_fold=[run["out_of_fold.safetensors"] for run in runs],
        known=known,
        genes=spec.genes,
        **settings,
    )
    plan.publish(trained := plan.add("train", training), "model", "metrics.json")
    report = steps.ReportKernelTraining(
        inputs=inputs,
        metrics=trained["metrics.json"],
        corpus=corpus,
        model=trained["model"],
        out_of_fold=trained["out_of_fold.safetensors"],
        is_paper_data=bool(spec.query) and spec.knowledge == [steps.KEGG_DISEASES],
        **settings,
    )
    plan.publish(plan.add("report", report))


@prediction_canvas(FAMILY)
def plan_prediction(spec: Predict, plan: Plan) -> None:

    plan.add_check(
        "data", steps.CheckDocuments(documents=spec.data, columns=spec.document_columns, can_tag=True)
    )
    _add_checks(spec, plan)
    read = steps.ReadDocuments(
        documents=spec.data,
        columns=spec.document_columns,
        shards=_count_shards(spec.data, plan),
        can_tag=True,
    )
    statistics, shards = _plan_shards(read, plan)
    mining_steps = [
        plan.add(
            _format_step_name("mine", index, len(shards)),
            steps.MineShard(model=spec.model, shard=shard, genes=spec.genes),
        )
        for index, shard in enumerate(shards)
    ]
    merge = steps.MergeNetwork(
        model=spec.model,
        mined=[step["mined"] for step in mining_steps],
        statistics=statistics,
        knowledge=_plan_knowledge(spec.knowledge, plan),
        knowledge_columns=spec.knowledge_columns,
        genes=spec.genes,
    )
    merged = plan.add("merge the network", merge)
    plan.publish(merged, "predictions.csv", "mentions.csv", "network.graphml", "graph.ttl", "metrics.json")
    inputs = plan.list_input_names([*spec.data, *spec.knowledge, spec.genes, spec.model])
    report = steps.ReportNetwork(
        inputs=inputs, metrics=merged["metrics.json"], network=merged["network.json"]
    )
    plan.publish(plan.add("report", report))


@predictor(FAMILY)
def build_online_prediction(model: Ref, data: Ref) -> steps.PredictInteractions:
    return steps.PredictInteractions(model=model, data=data)


@canvas(GeneNetwork)
def plan_gene_network(spec: GeneNetwork, plan: Plan) -> None:
    _add_checks(spec, plan)
    build = steps.BuildGeneNetwork(
        knowledge=_plan_knowledge(spec.knowledge, plan),
        knowledge_columns=spec.knowledge_columns,
        genes=spec.genes,
    )
    plan.publish(plan.add("build the network", build))


def _add_checks(spec: MiningSpec | GeneNetwork | Predict, plan: Plan) -> None:
    """Check `knowledge` and `genes`, which all of these kinds have."""
    if files := [Ref(source) for source in spec.knowledge if source != steps.KEGG_DISEASES]:
        plan.add_check(
            "knowledge", steps.CheckKnowledge(knowledge=files, knowledge_columns=spec.knowledge_columns)
        )
    if spec.genes:
        plan.add_check("genes", steps.CheckGenes(genes=spec.genes))


def _plan_labelling(spec: MiningSpec, genes: Ref | None, plan: Plan) -> StepHandle:
    if spec.documents:
        check = steps.CheckDocuments(
            documents=spec.documents, columns=spec.document_columns, can_tag=bool(genes)
        )
        plan.add_check("documents", check)
    _add_checks(spec, plan)
    documents, missing, shards = list(spec.documents), None, _count_shards(spec.documents, plan)
    if spec.query:
        search = plan.add(
            "search PubMed", steps.SearchPubmed(query=spec.query, max_articles=spec.max_articles)
        )
        fetched = plan.add("fetch annotations", steps.FetchAnnotations(pmids=search["pmids.txt"]))
        documents.append(fetched["documents"])
        missing, shards = fetched["missing.txt"], max(shards, min(QUERY_SHARDS, -(-spec.max_articles // 300)))
    knowledge = _plan_knowledge(spec.knowledge, plan)
    read = steps.ReadDocuments(
        documents=documents,
        columns=spec.document_columns,
        missing=missing,
        shards=shards,
        can_tag=bool(genes),
    )
    statistics, pairs = _plan_parsing(read, genes, spec.parser, plan)
    return plan.add(
        "label pairs",
        steps.LabelPairs(
            pairs=pairs,
            statistics=statistics,
            knowledge=knowledge,
            knowledge_columns=spec.knowledge_columns,
            genes=genes,
        ),
    )


def _plan_parsing(
    reading: steps.ReadDocuments, genes: Ref | None, parser: str, plan: Plan
) -> tuple[Ref, list[Ref]]:
    """Tagging is its own step, so that annotated text parsed for one job is not parsed again for the next."""
    (statistics, shards), pairs = _plan_shards(reading, plan), []
    for shard, documents in enumerate(shards):
        tagging, parsing = (_format_step_name(name, shard, reading.shards) for name in ("tag genes", "parse"))
        if genes:
            documents = plan.add(tagging, steps.TagGenes(shard=documents, genes=genes))["documents.jsonl"]
        pairs.append(plan.add(parsing, steps.ParseSentences(shard=documents, parser=parser))["pairs.parquet"])
    return statistics, pairs


def _plan_shards(reading: steps.ReadDocuments, plan: Plan) -> tuple[Ref, list[Ref]]:
    read = plan.add("read documents", reading)
    shards = [read[f"shard-{index}.jsonl"] for index in range(reading.shards)]
    if len(shards) > 2:
        shards = [
            plan.add(_format_step_name("select shard", index, len(shards)), steps.SelectShard(shard=shard))[
                "documents.jsonl"
            ]
            for index, shard in enumerate(shards)
        ]
    return read["statistics.json"], shards


def _plan_knowledge(sources: Sequence[str], plan: Plan) -> list[Ref]:
    return [
        plan.add("fetch KEGG", steps.FetchKegg())["pathways"]
        if source == steps.KEGG_DISEASES
        else Ref(source)
        for source in dict.fromkeys(sources)
    ]


def _count_shards(documents: Sequence[Ref], plan: Plan) -> int:
    """Return 1 or an even number, which balances the load of two workers."""
    files = map(plan.get_artifact, documents)
    size = sum(
        file.size * (4 if file.name.lower().endswith((".gz", ".zip", ".bz2", ".xz", ".zst")) else 1)
        for file in files
    )
    return 1 if size < SHARD_BYTES / 2 else min(MAX_SHARDS, 2 * -(-size // (2 * SHARD_BYTES)))


def _format_step_name(name: str, shard: int, shards: int) -> str:
    return name if shards == 1 else f"{name} {shard + 1}/{shards}"
