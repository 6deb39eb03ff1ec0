"""Steps that download from PubMed, PubTator3 and KEGG."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bioinfuse.shared.contracts.literature import FetchAnnotations, FetchKegg, SearchPubmed
from bioinfuse.shared.errors import InputError, Interrupted, UserFacingError
from bioinfuse.shared.runtime.context import StepContext, implements
lazy from bioinfuse.text_miner.remote import pubmed
lazy from bioinfuse.text_miner.remote.kegg import fetch_disease_pathways
lazy from bioinfuse.text_miner.remote.pubmed import search_pmids

CHECKPOINT_SECONDS = 60


@implements(SearchPubmed)
def search_pubmed(step: SearchPubmed, ctx: StepContext) -> None:

    pmids = search_pmids(
        step.query, step.max_articles, lambda text: ctx.log(f"PubMed read the query as: {text}")
    )
    ctx.log(f"PubMed found {len(pmids):,} articles.")
    (ctx.out / "pmids.txt").write_text("\n".join(pmids))


@implements(FetchAnnotations)
def fetch_annotations(step: FetchAnnotations, ctx: StepContext) -> None:

    pmids = ctx.path(step.pmids).read_text().split()
    with _checkpoint_directory(ctx.out / "documents", ctx) as on_progress:
        missing = pubmed.fetch_annotations(pmids, ctx.out / "documents", on_progress)
    if len(missing) == len(pmids):
        raise InputError(f"PubTator3 has none of the {len(pmids):,} articles. They may be too new.")
    (ctx.out / "missing.txt").write_text("\n".join(missing))


@implements(FetchKegg)
def fetch_kegg(step: FetchKegg, ctx: StepContext) -> None:

    ctx.log("KEGG's pathways are for academic use only.")
    with _checkpoint_directory(ctx.out / "pathways", ctx) as on_progress:
        missing = fetch_disease_pathways(ctx.out / "pathways", on_progress)
    if not any((ctx.out / "pathways").iterdir()):
        raise UserFacingError("KEGG lists disease pathways, but returned none of them. Retry the job later.")
    if missing:
        ctx.log(f"KEGG has no KGML for {', '.join(missing)}.")


@contextmanager
def _checkpoint_directory(directory: Path, ctx: StepContext) -> Iterator[Callable[[float], None]]:
    """Restore `directory` from the last checkpoint. Save it periodically, on shutdown and on failure."""
    if checkpoint := ctx.checkpoint():
        shutil.copytree(checkpoint, directory, copy_function=shutil.copyfile)
    last_save_time = time.monotonic()

    def on_progress(fraction: float) -> None:
        nonlocal last_save_time
        ctx.progress(fraction)
        if ctx.stopping:
            raise Interrupted
        if time.monotonic() - last_save_time > CHECKPOINT_SECONDS:
            ctx.save_checkpoint(directory)
            last_save_time = time.monotonic()

    try:
        yield on_progress
    except Interrupted, UserFacingError:
        ctx.save_checkpoint(directory)
        raise
