"""The type and the direction of known interactions, from each database's own words."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from bioinfuse.text_miner.knowledge.interactions import Interactions

_ROLES = ("relation", "sign", "inhibition", "direction")
_TRUE = ("1", "1.0", "true", "+", "+1")
_INHIBITS = re.compile(r"inhibit|repress|down.?regulat|inactivat|suppress|negative(?! genetic)|^-\|$")
_ACTIVATES = re.compile(
    r"(?<!in)activat|stimulat|up.?regulat|induc|positive(?! genetic)|\bexpression(?! regul|-)"
)
_BINDS = re.compile(r"bind|complex|physical|direct interaction")
_ACTS = re.compile(r"ylation|ubiquitination|regulat|cataly|controls|^unknown$|indirect effect")


class Effect(NamedTuple):
    type: str
    subject: str  # the gene that acts, or empty


@lru_cache(maxsize=2**12)
def classify_row(relation: str, sign: str, inhibition: str, direction: str) -> tuple[str, int]:
    """Return a row's type, and the index of its subject: 0, 1, or -1 without one. The type may be empty."""
    relation, sign = relation.lower(), sign.lower()
    if arrow := {
        "->": ("activates", 0),
        "<-": ("activates", 1),
        "-|": ("inhibits", 0),
        "|-": ("inhibits", 1),
    }.get(direction):
        # Reactome FI also draws an arrow for unsigned catalysis and regulation.
        return (
            arrow if "|" in direction or "activat" in relation or not relation else ("associated", arrow[1])
        )
    subject = (
        -1
        if direction.lower() in ("0", "false") or "<" in direction or "|" in direction
        else int(relation.endswith(" by"))
    )
    inhibits = (
        inhibition.lower() in _TRUE
        or sign in ("-1", "-1.0", "-")
        or bool(_INHIBITS.search(f"{relation} {sign}".strip()))
    )
    activates = sign in _TRUE or bool(_ACTIVATES.search(f"{relation} {sign}"))
    if inhibits != activates and subject >= 0:
        return "inhibits" if inhibits else "activates", subject
    if _BINDS.search(relation):
        return "binds", -1
    return ("associated", subject) if subject >= 0 and (inhibits or _ACTS.search(relation)) else ("", -1)


def collect_effects(parts: Iterable[Interactions]) -> dict[tuple[str, str], set[Effect]]:
    effects = defaultdict(set)
    for part in parts:
        columns = [
            part.attributes[role].to_pylist() if role in part.attributes else [""] * len(part)
            for role in _ROLES
        ]
        for source, target, *cells in (
            zip(part.sources.tolist(), part.targets.tolist(), *columns, strict=True)
            if part.attributes
            else ()
        ):
            kind, subject = classify_row(*cells)
            if kind:
                a, b = genes = part.genes[source], part.genes[target]
                effects[min(a, b), max(a, b)].add(Effect(kind, genes[subject] if subject >= 0 else ""))
    return dict(effects)
