"""KEGG's pathway files."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pyarrow as pa

from bioinfuse.shared.contracts.read_summary import ReadSummary, report_read
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.xml_records import Element, iter_elements
from bioinfuse.text_miner.knowledge.interactions import Interactions
from bioinfuse.text_miner.knowledge.knowledge_base import KnowledgeBase

# Direct and indirect effects between proteins or on expression, and enzymes in successive reactions.
RELATIONS = {"PPrel", "GErel", "ECrel", "PCrel"}
# KEGG writes these species' genes by NCBI id. For most others it uses locus tags, which `genes` resolves.
TAXA = {"hsa": "9606", "mmu": "10090", "rno": "10116", "dre": "7955"}


def read_kgml(path: Path, knowledge: KnowledgeBase) -> list[Interactions]:
    """A pathway without relations is valid, because many of a directory's pathways have none."""
    parts, skipped = [], Counter[str]()
    for pathway in iter_elements(path, "pathway"):
        if pathway.get("org") in ("ko", "ec", "rn", "map"):
            raise InputError(
                f"{path.name}: this reference pathway (ko or ec) has orthologs or enzymes, and no "
                f"gene entries. "
                f"Download it for your species, such as hsa{pathway.get('number', '04010')} for humans."
            )
        name = f"{pathway.get('name', path.name).removeprefix('path:')} {pathway.get('title', '')}".strip()
        rows = [row for row in _iter_pairs(pathway, knowledge, skipped) if row[0] != row[1]]
        genes = pa.array([gene for row in rows for gene in row[:2]], pa.string()).dictionary_encode()
        indices = genes.indices.to_numpy()
        pathways = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int8), [name])
        attributes = {"relation": pa.array([row[2] for row in rows], pa.string())}
        parts.append(
            Interactions(genes.dictionary.to_pylist(), indices[::2], indices[1::2], pathways, attributes)
        )
    report_read(ReadSummary(file=path.name, format="KGML", rows=sum(map(len, parts)), skipped=dict(+skipped)))
    return parts


def _iter_pairs(
    pathway: Element, knowledge: KnowledgeBase, skipped: Counter[str]
) -> Iterator[tuple[str, str, str]]:
    """An entry's genes are alternatives, so they do not interact; a group's components form a complex."""
    genes: dict[str, list[str]] = {}
    for entry in pathway.iterfind("entry[@type='gene']"):
        # The drawing's label lists the names of the first gene only.
        label = "".join(entry.xpath("graphics[1]/@name")).split(",")[0].rstrip(".")
        names = [name.rpartition(":") for name in entry.get("name", "").split()]
        genes[entry.get("id")] = [
            knowledge.add_gene(
                gene if gene.isdecimal() else knowledge.genes.resolve_identifier(gene) or gene,
                "" if index else label,
                TAXA.get(organism, ""),
            )
            for index, (organism, _, gene) in enumerate(names)
        ]
    for group in pathway.iterfind("entry[@type='group']"):
        parts = [genes.get(component.get("id"), []) for component in group.iterfind("component")]
        genes[group.get("id")] = [*part for part in parts]
        for first, second in combinations(parts, 2):
            if first != second:
                yield from product(first, second, ["complex"])
    for relation in pathway.iterfind("relation"):
        first, second = (genes.get(relation.get(end), []) for end in ("entry1", "entry2"))
        if relation.get("type") in RELATIONS and first and second:
            yield from product(first, second, ["; ".join(relation.xpath("subtype/@name"))])
        else:
            skipped["not two genes" if relation.get("type") in RELATIONS else "link to another pathway"] += 1
