"""Steps that apply a model to documents."""

import json
from collections import Counter
from dataclasses import asdict

from bioinfuse.shared.contracts.literature import MineShard, PredictInteractions
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.text_miner.steps.inputs import list_files, load_genes
lazy from bioinfuse.shared.io.articles import detect_article_format
lazy from bioinfuse.text_miner.corpus.storage import CorpusMetadata
lazy from bioinfuse.text_miner.documents import Document, ReadStatistics, collect
lazy from bioinfuse.text_miner.documents.shards import read_shard
lazy from bioinfuse.text_miner.extractors.predictions import iter_mention_rows, write_predictions
lazy from bioinfuse.text_miner.extractors.registry import load_extractor

PASTED_TEXT_NAME = "data.txt"  # the name of a request body that is no file


@implements(MineShard)
def mine_shard(step: MineShard, ctx: StepContext) -> None:
    extractor, counts = ctx.load(step.model, load_extractor), Counter[str]()
    documents = read_shard(ctx.path(step.shard), ctx.progress)
    (directory := ctx.out / "mined").mkdir()
    with (
        (directory / "predictions.jsonl").open("w") as predictions,
        (directory / "mentions.jsonl").open("w") as mentions,
    ):
        for document, rows in extractor.predict_documents(documents, load_genes(step.genes, ctx), counts):
            predictions.writelines(f"{json.dumps(row)}\n" for row in rows)
            mentions.write(f"{json.dumps(list(iter_mention_rows(document)))}\n")
    metadata = asdict(CorpusMetadata(*extractor.parser, dict(counts)))
    (directory / "metadata.json").write_text(
        json.dumps({"metadata": metadata, "threshold": extractor.threshold})
    )


@implements(PredictInteractions)
def predict_interactions(step: PredictInteractions, ctx: StepContext) -> None:
    extractor, statistics = ctx.load(step.model, load_extractor), ReadStatistics()
    paths = list_files([step.data], ctx)
    documents = list(collect(paths, statistics))
    if statistics.bad_records:  # an online prediction has no report to list them in
        raise InputError(f"{statistics.problems[0]}. A predict job skips and lists bad records.")
    if paths[0].name == PASTED_TEXT_NAME and detect_article_format(paths[0]) == "plain text":
        documents = [Document(documents[0].id, "\n".join(document.text for document in documents))]
    predictions = (row for _, rows in extractor.predict_documents(documents) for row in rows)
    write_predictions(ctx.out / "predictions.csv", predictions, extractor.knowledge)
