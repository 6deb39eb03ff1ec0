"""Detects each knowledge file's format, and merges the files."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.formats import detect_format, read_head
from bioinfuse.text_miner.knowledge.interactions import PairIndex
from bioinfuse.text_miner.knowledge.kgml import read_kgml
from bioinfuse.text_miner.knowledge.knowledge_base import KnowledgeBase
from bioinfuse.text_miner.knowledge.tables import read_interaction_table
from bioinfuse.text_miner.normalization.genes import GeneTable

# Signature → (name, the export to use)
_UNSUPPORTED = {
    rb"biopax\.org/release": ("BioPAX", "Download Pathway Commons' SIF, or convert it with Paxtools' toSIF."),
    rb"<entrySet[\s>]": ("PSI-MI XML", "Download the database's MITAB export."),
    rb"<Pathway\s[^>]*GPML|<sbml[\s>]|<sbgn[\s>]": (
        "GPML, SBML or SBGN",
        "Export it from Cytoscape as SIF or GraphML.",
    ),
    rb'"numberVerification"|"CXVersion"|"elements"\s*:\s*\{\s*"nodes"': (
        "Cytoscape JSON",
        "Export it as SIF or GraphML.",
    ),
    rb"\A\s*(@prefix|PREFIX|format-version:)|<rdf:RDF": (
        "RDF or OBO",
        "Give a table of gene pairs, or a job's network.graphml.",
    ),
}


def read_knowledge(
    paths: Iterable[Path],
    genes: GeneTable | None = None,
    columns: Mapping[str, str | None] | None = None,
    max_rows: int | None = None,
) -> KnowledgeBase:
    """`columns` is the job's `knowledge_columns`, and `max_rows` limits each table."""
    knowledge = KnowledgeBase(genes or GeneTable())
    for path in paths:
        is_xml, head = detect_format(path) == "XML", read_head(path)[:4096]
        for signature, (name, advice) in _UNSUPPORTED.items():
            if re.search(signature, head):
                raise InputError(f"{path.name}: this is {name}, and is not read as knowledge. {advice}")
        if is_xml and re.search(rb"<pathway[\s>]", head):
            knowledge.interactions += read_kgml(path, knowledge)
        elif is_xml and b"<graphml" not in head:
            raise InputError(
                f"{path.name}: this XML is neither KGML nor GraphML. Give one of those, or a table."
            )
        else:
            knowledge.interactions += read_interaction_table(path, knowledge, columns or {}, max_rows)
    if knowledge.interactions and not any(knowledge.interactions) and not max_rows:
        raise InputError("The KGML pathways in `knowledge` have no relation between two genes.")
    knowledge.pairs = PairIndex(knowledge.interactions)
    return knowledge
