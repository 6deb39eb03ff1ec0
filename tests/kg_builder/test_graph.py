from importlib.resources import files
from pathlib import Path

import pytest
import rdflib

from bioinfuse.kg_builder.graph import generate_statements, write_turtle
from bioinfuse.kg_builder.module_extraction import extract_module
from bioinfuse.kg_builder.term_links import link_terms
from bioinfuse.shared.cohort import get_column_iri, get_patient_iri, get_value_iri, read_cohort, read_mapping
from bioinfuse.shared.io.ontology import read_ontology

BUILTIN_DIRECTORY = Path(str(files("bioinfuse.shared") / "builtin"))
HEART = "https://w3id.org/bioinfuse/heart#"
PREFIXES = """@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
"""


def build_statements(
    ontology,
    table=BUILTIN_DIRECTORY / "cleveland.csv",
    mapping=BUILTIN_DIRECTORY / "heart.yaml",
    max_terms=5000,
):
    cohort = read_cohort(table, read_mapping(mapping))
    full_ontology = read_ontology(ontology)
    links = link_terms(cohort.mapping, full_ontology)
    module = extract_module(full_ontology, links, max_terms)
    return list(generate_statements(cohort, range(len(cohort)), module, links)), links


def collect_nodes(statements):
    return {part for statement in statements for part in statement if isinstance(part, str)}


@pytest.mark.parametrize("name", ["heart-small", "heart-extended"])
def test_builtin_ontologies_cover_the_builtin_mapping(name):
    statements, links = build_statements(BUILTIN_DIRECTORY / f"{name}.ttl")
    assert links.unmatched == []
    assert (get_value_iri("thal", "normal"), str(rdflib.RDF.type), HEART + "NormalPerfusion") in statements
    terms = read_ontology(BUILTIN_DIRECTORY / f"{name}.ttl").terms.values()
    assert all(term.label and term.definitions for term in terms if term.kind == "class")


def test_counts_agree_with_rdflib(tmp_path):
    statements, _ = build_statements(BUILTIN_DIRECTORY / "heart-extended.ttl")
    metrics = write_turtle(statements, tmp_path / "graph.ttl").to_metrics()
    graph = rdflib.Graph().parse(tmp_path / "graph.ttl")
    assert metrics["triples"] == len(graph)
    assert metrics["classes"] == len(set(graph.subjects(rdflib.RDF.type, rdflib.OWL.Class)))
    assert metrics["data_properties"] == 5
    first = set(graph.objects(rdflib.URIRef(get_patient_iri(0))))
    assert rdflib.URIRef(get_value_iri("sex", "male")) in first
    assert 63 in {value.toPython() for value in first}


def test_outcomes_do_not_change_the_graph(tmp_path):
    header, *rows = (BUILTIN_DIRECTORY / "cleveland.csv").read_text().splitlines()
    (tmp_path / "all_positive.csv").write_text(
        "\n".join([header, *(row.rpartition(",")[0] + ",1" for row in rows)])
    )
    assert (
        build_statements(BUILTIN_DIRECTORY / "heart-small.ttl", tmp_path / "all_positive.csv")[0]
        == build_statements(BUILTIN_DIRECTORY / "heart-small.ttl")[0]
    )


def test_patient_individuals_are_excluded(tmp_path):
    (tmp_path / "o.ttl").write_text(
        PREFIXES + ":Patient a owl:Class . :HeartDisease a owl:Class . :Male a :Gender . :Other a :Gender . "
        ":p1 a :Patient ; :sex :Male ; :has :HeartDisease . :p2 a :HeartDisease, :Gender ; :sex :Male . "
        ":p3 :sex :Male ; :ill true ."
    )
    graph_nodes = collect_nodes(build_statements(tmp_path / "o.ttl")[0])
    assert {"http://example.org/Male", "http://example.org/Other"} <= graph_nodes
    assert not any(node.startswith("http://example.org/p") for node in graph_nodes)


def test_gene_columns_find_their_genes_in_a_network(tmp_path):
    (tmp_path / "t.csv").write_text("TP53,y\n1,0\n2,1\n")
    (tmp_path / "m.yaml").write_text(
        "outcome: {column: y, positive: 1, negative: 0}\ncolumns: {TP53: {type: number}}"
    )
    (tmp_path / "o.ttl").write_text(
        PREFIXES + ':g1 a :Gene ; rdfs:label "TP53" ; :binds :g2 . :g2 a :Gene ; rdfs:label "MDM2" .'
    )
    statements, links = build_statements(tmp_path / "o.ttl", tmp_path / "t.csv", tmp_path / "m.yaml")
    assert links.terms[get_column_iri("TP53")] == "http://example.org/g1"
    assert tuple(f"http://example.org/{name}" for name in ("g1", "binds", "g2")) in statements


def test_large_ontology_is_restricted_to_mapped_neighborhood(tmp_path):
    unrelated = "".join(f":far{n} rdfs:subClassOf :Root . " for n in range(100))
    related = ":ChestPain rdfs:subClassOf :Pain . :Pain rdfs:subClassOf :Root . "
    related += ":Pleuritic rdfs:subClassOf :ChestPain ."
    (tmp_path / "o.ttl").write_text(PREFIXES + unrelated + related)
    selected = {
        node
        for node in collect_nodes(build_statements(tmp_path / "o.ttl", max_terms=50)[0])
        if "example.org" in node
    }
    assert selected == {f"http://example.org/{name}" for name in ("ChestPain", "Pain", "Root", "Pleuritic")}


@pytest.mark.parametrize("name", ["heart_small", "heart_extended", "heart_snomed", "paper_graph_small"])
def test_paper_ontologies_link_terms_and_exclude_patients(datasets, tmp_path, name):
    statements, links = build_statements(datasets / f"cohorts/heart/{name}.owl")
    assert len(links.terms) >= 15
    assert not any("Patient_" in node or "hasHeartDisease" in node for node in collect_nodes(statements))
    statistics = write_turtle(statements, tmp_path / "graph.ttl")
    assert statistics.triples == len(rdflib.Graph().parse(tmp_path / "graph.ttl"))
