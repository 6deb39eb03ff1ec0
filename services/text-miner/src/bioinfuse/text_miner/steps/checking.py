"""Steps that validate the first part of each input."""

from collections import deque
from itertools import islice

from bioinfuse.shared.contracts.checks import CHECKED_ROWS
from bioinfuse.shared.contracts.literature import CheckCorpus, CheckDocuments, CheckGenes, CheckKnowledge
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.text_miner.steps.inputs import list_files, merge_reads_by_format
lazy from bioinfuse.text_miner.corpus.storage import read_metadata, read_pairs
lazy from bioinfuse.text_miner.documents import collect
lazy from bioinfuse.text_miner.knowledge import read_knowledge
lazy from bioinfuse.text_miner.normalization.gene_files import read_genes

CHECKED_FILES = 50
CHECKED_DOCUMENTS = 100


@implements(CheckDocuments)
def check_documents(step: CheckDocuments, ctx: StepContext) -> None:
    paths, columns = list_files(step.documents, ctx)[:CHECKED_FILES], step.columns.model_dump()
    with merge_reads_by_format():
        deque(collect(paths, can_tag=step.can_tag, columns=columns, max_rows=CHECKED_DOCUMENTS), maxlen=0)


@implements(CheckKnowledge)
def check_knowledge(step: CheckKnowledge, ctx: StepContext) -> None:
    """Names are not resolved, because the start of `genes` lacks most of them."""
    paths = list_files(step.knowledge, ctx)[:CHECKED_FILES]
    with merge_reads_by_format():
        read_knowledge(paths, None, step.knowledge_columns.model_dump(), CHECKED_ROWS)


@implements(CheckGenes)
def check_genes(step: CheckGenes, ctx: StepContext) -> None:
    if not (path := ctx.path(step.genes)).is_dir():
        read_genes(path, CHECKED_ROWS)


@implements(CheckCorpus)
def check_corpus(step: CheckCorpus, ctx: StepContext) -> None:
    read_metadata(path := ctx.path(step.corpus))
    if not list(islice(read_pairs(path), CHECKED_ROWS)):
        raise InputError(f"{path.name}: contains no gene pair.")
