"""The `kg-build` and `mapping` kinds."""

from bioinfuse.gateway.plan import Plan, canvas
from bioinfuse.shared.contracts.checks import CheckOntology
from bioinfuse.shared.contracts.cohort import CheckMapping, CheckPatientTable
from bioinfuse.shared.contracts.graph import (
    BuildGraph,
    DraftMapping,
    DraftOptions,
    KgBuild,
    LinkTerms,
    LinkTexts,
    SuggestMapping,
)


@canvas(KgBuild)
def plan_graph(spec: KgBuild, plan: Plan) -> None:
    plan.add_check("mapping", CheckMapping(mapping=spec.mapping))
    plan.add_check("table", CheckPatientTable(table=spec.table, mapping=spec.mapping))
    if spec.ontology:
        plan.add_check("ontology", CheckOntology(file=spec.ontology))
    fields = spec.model_dump(include={"table", "mapping", "ontology", "max_terms", "seed"})
    plan.publish(plan.add("build graph", BuildGraph(**fields)))


@canvas(SuggestMapping)
def plan_mapping(spec: SuggestMapping, plan: Plan) -> None:
    columns = [name for name in (spec.outcome, spec.time, spec.id, spec.group, *spec.keep) if name]
    plan.add_check("table", CheckPatientTable(table=spec.table, columns=columns))
    if spec.ontology:
        plan.add_check("ontology", CheckOntology(file=spec.ontology))
    options = DraftOptions(**spec.model_dump(include=set(DraftOptions.model_fields)))
    plan.publish(
        plan.add("draft mapping", DraftMapping(table=spec.table, ontology=spec.ontology, options=options))
    )


@canvas(LinkTerms)
def plan_links(spec: LinkTerms, plan: Plan) -> None:
    plan.add_check("table", CheckPatientTable(table=spec.table, columns=[spec.column]))
    plan.add_check("ontology", CheckOntology(file=spec.ontology))
    plan.publish(
        plan.add("link terms", LinkTexts(table=spec.table, column=spec.column, ontology=spec.ontology))
    )
