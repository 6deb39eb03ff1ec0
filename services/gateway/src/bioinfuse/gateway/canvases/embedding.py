"""The `kg-embed` kind."""

from bioinfuse.gateway.plan import Plan, canvas
from bioinfuse.shared.contracts.checks import CheckGraph
from bioinfuse.shared.contracts.embedding import EmbedGraph, EvaluateLinks, KgEmbed


@canvas(KgEmbed)
def plan_embedding(spec: KgEmbed, plan: Plan) -> None:
    fields = spec.model_dump(exclude={"kind", "holdout"})
    plan.add_check(
        "graph", CheckGraph(file=spec.graph, columns=spec.columns.get_choices(), has_header=spec.header)
    )
    embedding = plan.add(f"embed ({spec.method})", EmbedGraph(**fields, is_user_file=True))
    plan.publish(embedding)
    if spec.holdout:
        step = EvaluateLinks(
            **fields, is_user_file=True, holdout=spec.holdout, metrics=embedding["metrics.json"]
        )
        plan.publish(plan.add("predict held-out edges", step))
