"""Binds the graph builder to the runtime."""

import numpy as np

from bioinfuse.kg_builder.drafting import draft_mapping
from bioinfuse.kg_builder.findings import ANNOTATIONS, describe_unknown_codes, extract_findings
from bioinfuse.kg_builder.graph import generate_statements, write_turtle
from bioinfuse.kg_builder.hierarchy import format_term_id
from bioinfuse.kg_builder.linking import TermLinker
from bioinfuse.kg_builder.linking.tables import read_texts
from bioinfuse.kg_builder.module_extraction import extract_module
from bioinfuse.kg_builder.term_links import link_terms
from bioinfuse.shared.cohort import read_cohort, read_mapping
from bioinfuse.shared.cohort.reader import read_patient_table
from bioinfuse.shared.contracts.base import Ref
from bioinfuse.shared.contracts.graph import BuildGraph, DraftMapping, ExtractFindings, LinkTexts
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.evaluation.metrics import write_metrics
from bioinfuse.shared.io.csv_output import write_csv
from bioinfuse.shared.io.markdown_output import format_bullets
from bioinfuse.shared.io.ontology import Ontology, read_ontology
from bioinfuse.shared.runtime.context import StepContext, implements


@implements(BuildGraph)
def build_graph(step: BuildGraph, ctx: StepContext) -> None:
    cohort = read_cohort(ctx.path(step.table), read_mapping(ctx.path(step.mapping)), report=not step.max_rows)
    ontology = _load_ontology(step.ontology, ctx)
    links = link_terms(cohort.mapping, ontology, cohort.code_sets)
    module = extract_module(ontology, links, step.max_terms)
    if step.ontology:
        ctx.log(
            f"{ontology.name}: kept {len(module.terms):,} of {len(ontology.terms):,} terms, and linked "
            f"{len(links.terms):,} columns and values to them. It has none for {len(links.unmatched):,} more."
        )
    if ontology.imports:
        ctx.log(f"{ontology.name}: did not fetch its imports {', '.join(ontology.imports)}.")
    rows = np.arange(len(cohort))
    if step.max_rows and len(rows) > step.max_rows:
        rows = np.sort(np.random.default_rng(step.seed).choice(rows, step.max_rows, replace=False))
    statistics = write_turtle(
        generate_statements(cohort, rows.tolist(), module, links), ctx.out / "graph.ttl"
    )
    metrics = {
        "patients": len(rows),
        "ontology_terms": len(ontology.terms),
        "kept_terms": len(module.terms),
        "tied": len(links.terms),
        "unmatched": links.unmatched if step.ontology else [],
        "absent_imports": ontology.imports,
    }
    write_metrics(ctx.out, statistics.to_metrics() | metrics)


@implements(ExtractFindings)
def write_findings(step: ExtractFindings, ctx: StepContext) -> None:
    cohort = read_cohort(ctx.path(step.table), read_mapping(ctx.path(step.mapping)))
    findings = extract_findings(cohort.mapping, _load_ontology(step.ontology, ctx))
    findings = findings.model_copy(
        update={"notes": findings.notes + describe_unknown_codes(cohort, findings.hierarchy)}
    )
    (ctx.out / "findings.json").write_text(findings.model_dump_json(exclude_defaults=True), encoding="utf-8")


@implements(DraftMapping)
def write_mapping_draft(step: DraftMapping, ctx: StepContext) -> None:
    options = step.options
    table = read_patient_table(
        ctx.path(step.table),
        [name for name in (options.outcome, options.time, options.id, options.group) if name],
    )
    draft = draft_mapping(table, options, _load_ontology(step.ontology, ctx))
    mapping = draft.mapping
    table.report(
        len(table),
        [index for index, name in enumerate(table.header) if name and name not in mapping.left_out],
    )
    (ctx.out / "mapping.yaml").write_text(draft.to_yaml(), encoding="utf-8")
    (ctx.out / "summary.md").write_text(format_bullets(draft.notices) + "\n", encoding="utf-8")
    counts = {"rows": draft.row_count, "columns": len(mapping.columns), "left_out": list(mapping.left_out)}
    outcome = {"type": mapping.outcome.type, "positive": mapping.outcome.positive}
    write_metrics(
        ctx.out, counts | outcome | {"id": mapping.id, "group": mapping.group, "notices": draft.notices}
    )


@implements(LinkTexts)
def write_links(step: LinkTexts, ctx: StepContext) -> None:
    texts, ontology = read_texts(ctx.path(step.table), step.column), _load_ontology(step.ontology, ctx)
    links = TermLinker(ontology).link_texts(texts)
    rows = (
        (
            text,
            *((format_term_id(link.term), ontology.terms[link.term].label) if link.term else ("", "")),
            round(link.score, 3),
            int(link.negated),
            " | ".join(
                f"{format_term_id(iri)} {ontology.terms[iri].label} ({score:.2f})"
                for iri, score in link.alternatives
            ),
        )
        for text, link in zip(texts, links, strict=True)
    )
    write_csv(ctx.out / "links.csv", ("text", "term", "label", "score", "negated", "alternatives"), rows)
    linked_count, negated_count = sum(bool(link.term) for link in links), sum(link.negated for link in links)
    write_metrics(ctx.out, {"rows": len(texts), "linked": linked_count, "negated": negated_count})
    summary = [
        f"Linked {linked_count:,} of the {len(texts):,} texts of {ctx.path(step.table).name} to terms of "
        f"{ontology.name}.",
        f"{negated_count:,} are negated. Check the links whose score is below 0.9.",
    ]
    (ctx.out / "summary.md").write_text(format_bullets(summary) + "\n", encoding="utf-8")


def _load_ontology(ref: Ref | None, ctx: StepContext) -> Ontology:
    if ref is None:
        return Ontology("")
    ontology = read_ontology(ctx.path(ref), annotations=ANNOTATIONS)
    if all(term.kind == "property" for term in ontology.terms.values()):
        import_hint = " It only imports others, and imports are never fetched: merge them into one file."
        raise InputError(
            f"{ontology.name}: found no classes or individuals.{import_hint if ontology.imports else ''}"
        )
    return ontology
