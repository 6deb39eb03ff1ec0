"""Network export: GraphML for Cytoscape, and RDF for the other pipelines."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

lazy import networkx as nx
lazy from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from bioinfuse.shared.io.ontology.vocabulary import INTERACTS_WITH
from bioinfuse.text_miner.knowledge.effects import Effect
from bioinfuse.text_miner.network.graph import ASSERTIONS, Edge, Network
from bioinfuse.text_miner.normalization.genes import FAMILY_PREFIX, GeneTable

PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "dcterms": "http://purl.org/dc/terms/",
    "obo": "http://purl.obolibrary.org/obo/",
    "ncbigene": "http://identifiers.org/ncbigene/",
    "fplx": "https://identifiers.org/fplx:",
    "net": "https://w3id.org/bioinfuse/network/",
}
# Of the Relation Ontology. `associated` has a relation of its own only with a subject.
RELATIONS = {
    "activates": "RO_0002450",
    "inhibits": "RO_0002449",
    "binds": "RO_0002436",
    "associated": "RO_0002448",
}
MAX_EVIDENCE_SENTENCES = 10  # per edge; predictions.csv and the report have them all
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def write_graphml(path: Path, network: Network) -> None:

    def join_xml_text(values: Iterable[str], separator: str = "|") -> str:
        return _NOT_IN_XML.sub(" ", separator.join(values))

    graph = nx.Graph()
    for gene in sorted(network.mention_names):
        orthologs = join_xml_text(sorted(network.orthologs.get(gene, ())))
        graph.add_node(
            join_xml_text([gene]), name=join_xml_text([network.get_symbol(gene)]), merged_orthologs=orthologs
        )
    for edge in network.rank_edges():
        articles_for, articles_against, articles_speculated = edge.count_articles()
        graph.add_edge(
            *(join_xml_text([gene]) for gene in edge.genes),
            score=round(edge.score, 6),
            known=bool(edge.pathways),
            pathways=join_xml_text(edge.pathways),
            type=edge.votes[0].type,
            subject=join_xml_text([edge.votes[0].subject]),
            conflicting_signs=edge.has_conflict,
            articles_for=articles_for,
            articles_against=articles_against,
            articles_speculated=articles_speculated,
            pmids=join_xml_text(edge.articles),
            sentence_count=len(edge.support),
            sentences=join_xml_text(
                (evidence.sentence for evidence in edge.support[:MAX_EVIDENCE_SENTENCES]), "\n"
            ),
        )
    nx.write_graphml(graph, path)


def write_turtle(
    path: Path, edges: Iterable[tuple[Edge, Iterable[Effect]]], symbols: Mapping[str, str], genes: GeneTable
) -> None:
    """Write `interacts with` for each edge, with its evidence as a reified statement, and a triple per
    effect.
    """

    def expand_curie(name: str) -> NamedNode:
        prefix, _, local = name.partition(":")
        return NamedNode(PREFIXES[prefix] + quote(local, safe="/"))

    def get_gene_iri(gene: str) -> NamedNode:
        if gene.startswith(FAMILY_PREFIX):
            return expand_curie(f"fplx:{gene.removeprefix(FAMILY_PREFIX)}")
        return expand_curie(f"ncbigene:{gene}" if gene.isdecimal() else f"net:gene/{gene}")

    def iter_triples() -> Iterator[Triple]:
        for gene, symbol in sorted(symbols.items()):
            yield Triple(get_gene_iri(gene), expand_curie("rdf:type"), expand_curie("net:Gene"))
            yield Triple(get_gene_iri(gene), expand_curie("rdfs:label"), Literal(symbol))
            record = genes.by_id.get(gene)
            for alias in record.aliases if record and record.taxon else ():
                # A shared alias would link a cohort column to the wrong gene.
                if genes.resolve_symbol(alias) == gene:
                    yield Triple(get_gene_iri(gene), expand_curie("skos:altLabel"), Literal(alias))
        for index, (edge, effects) in enumerate(edges):
            a, b = map(get_gene_iri, edge.genes)
            yield Triple(a, NamedNode(INTERACTS_WITH), b)
            for kind, subject in effects:
                if subject or kind == "binds":
                    start, end = (b, a) if subject == edge.genes[1] else (a, b)
                    yield Triple(start, expand_curie(f"obo:{RELATIONS[kind]}"), end)
            if not edge.evidence:
                continue
            properties: list[tuple[str, NamedNode | Literal]] = [
                ("rdf:type", expand_curie("rdf:Statement")),
                ("rdf:subject", a),
                ("rdf:predicate", NamedNode(INTERACTS_WITH)),
                ("rdf:object", b),
                ("net:score", Literal(round(edge.score, 6))),
                ("net:known", Literal(bool(edge.pathways))),
                ("net:conflictingSigns", Literal(edge.has_conflict)),
                *(
                    (f"net:{assertion}Articles", Literal(count))
                    for assertion, count in zip(ASSERTIONS, edge.count_articles(), strict=True)
                ),
                *(("net:pathway", Literal(pathway)) for pathway in edge.pathways),
                *(
                    ("dcterms:source", Literal(f"PMID:{id}" if id.isdecimal() else id))
                    for id in edge.articles
                ),
                *(
                    ("net:sentence", Literal(text))
                    for text in dict.fromkeys(
                        evidence.sentence for evidence in edge.support[:MAX_EVIDENCE_SENTENCES]
                    )
                ),
            ]
            yield from (
                Triple(BlankNode(f"e{index}"), expand_curie(name), value) for name, value in properties
            )

    serialize(iter_triples(), path, RdfFormat.TURTLE, prefixes=PREFIXES)


def write_explorer_data(path: Path, network: Network) -> None:
    """Write the input of the report: genes, edges with `a` as the subject, and all their sentences."""
    genes = {gene: index for index, gene in enumerate(sorted(network.mention_names))}
    sentences: dict[tuple[str, str], int] = {}
    edges = []
    for edge in network.rank_edges():
        kind, subject = edge.votes[0]
        a, b = edge.genes[::-1] if subject == edge.genes[1] else edge.genes
        others = [item for item in edge.evidence if item.assertion != "asserted"]
        evidence = [
            [
                sentences.setdefault((item.article, item.sentence), len(sentences)),
                ASSERTIONS.index(item.assertion),
                item.effect.type,
                genes.get(item.effect.subject),
                *item.offsets,
            ]
            for item in edge.support + others
        ]
        edges.append(
            {
                "a": genes[a],
                "b": genes[b],
                "type": kind,
                "directed": bool(subject),
                "score": round(edge.score, 3),
                "counts": edge.count_articles(),
                "conflict": edge.has_conflict,
                "known": edge.pathways[:5],
                "evidence": evidence,
            }
        )
    nodes = [[gene, network.get_symbol(gene), sorted(network.orthologs.get(gene, ()))] for gene in genes]
    data = {
        "genes": nodes,
        "edges": edges,
        "sentences": list(sentences),
        "hasKnowledge": bool(network.knowledge.pairs),
    }
    with path.open("w", encoding="utf-8") as stream:
        stream.write(json.dumps(data, separators=(",", ":")))
