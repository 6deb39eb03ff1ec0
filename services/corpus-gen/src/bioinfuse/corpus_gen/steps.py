"""Step functions for Onto2Sen."""

import json

from bioinfuse.corpus_gen.onto2sen import generate_corpus
from bioinfuse.corpus_gen.tables import OntologyTables
from bioinfuse.shared.contracts.language import ReadOntology, WriteSentences
from bioinfuse.shared.contracts.templates import SparqlTemplate
from bioinfuse.shared.io.markdown_output import escape_markdown
from bioinfuse.shared.io.ontology import read_ontology
from bioinfuse.shared.runtime.context import StepContext, implements


@implements(ReadOntology)
def extract_ontology_tables(step: ReadOntology, ctx: StepContext) -> None:
    OntologyTables.from_ontology(read_ontology(ctx.path(step.ontology))).save(ctx.out / "tables")


@implements(WriteSentences)
def write_sentences(step: WriteSentences, ctx: StepContext) -> None:
    has_queries = any(isinstance(template, SparqlTemplate) for template in step.templates.values())
    paths = [ctx.path(ref) for ref in step.ontologies] if has_queries else []
    corpus = generate_corpus(
        [OntologyTables.load(ctx.path(ref)) for ref in step.tables], step.templates, paths
    )
    metrics = corpus.write_files(ctx.out)
    (ctx.out / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
    lines = [
        "| Template | Sentences |",
        "|---|--:|",
        *(f"| {escape_markdown(kind)} | {metrics[kind]:,} |" for kind in corpus.kinds),
    ]
    lines += ["", f"{metrics['sentences']:,} sentences, {metrics['words']:,} words."]
    for name, iris in corpus.absent_imports.items():
        ctx.log(note := f"{name} imports {', '.join(iris)}: not among the job's files, so left out.")
        lines += ["", escape_markdown(note)]
    (ctx.out / "summary.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
