"""Sentence generation, compared with rdflib and SPARQL (the paper's method) and owlready2.

Each implementation runs in a new process, from the decompressed file to `corpus.txt`; imports are not timed.
bioinfuse also writes and reloads its ontology tables, as its steps do, and writes `sentences.parquet`.
"""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Table, get_data_directory, get_peak_memory_mb, measure, run_json

SYNONYMS = [
    f"http://www.geneontology.org/formats/oboInOwl#has{scope}Synonym"
    for scope in ("Exact", "Related", "Narrow", "Broad")
]
DEFINITION = "http://purl.obolibrary.org/obo/IAO_0000115"


def load_bioinfuse():
    import pyarrow

    pyarrow.array([])  # pyarrow finishes its own imports on first use
    from bioinfuse.corpus_gen.onto2sen import generate_corpus
    from bioinfuse.corpus_gen.tables import OntologyTables
    from bioinfuse.shared.io.ontology import read_ontology

    def convert_ontology(path, output_directory):
        OntologyTables.from_ontology(read_ontology(path)).save(output_directory / "tables")
        return generate_corpus([OntologyTables.load(output_directory / "tables")]).write_files(
            output_directory
        )["sentences"]

    return convert_ontology


def write_sentences(facts, output_directory):
    sentences = dict.fromkeys(
        f"{label} {verb} {value}" for label, verb, value in facts if label.lower() != value.lower()
    )
    (output_directory / "corpus.txt").write_text("\n".join(sentences), encoding="utf-8")
    return len(sentences)


def load_rdflib():
    import rdflib

    patterns = [
        ("is a", "?term rdfs:subClassOf ?parent . ?parent rdfs:label ?y"),
        *(("has synonym", f"?term <{synonym}> ?y") for synonym in SYNONYMS),
        ("is defined as", f"?term <{DEFINITION}> ?y"),
    ]

    def extract_facts(path):
        graph = rdflib.Graph().parse(path, format="xml")
        obsolete = set(graph.subjects(rdflib.OWL.deprecated))
        current = set(graph.subjects(rdflib.RDF.type, rdflib.OWL.Class)) - obsolete
        for verb, pattern in patterns:
            for term, label, value in graph.query(
                f"SELECT ?term ?x ?y {{ {pattern} . ?term rdfs:label ?x }}"
            ):
                if term in current:
                    yield str(label), verb, str(value)

    return lambda path, output_directory: write_sentences(extract_facts(path), output_directory)


def load_owlready2():
    import owlready2

    def extract_facts(path):
        ontology = owlready2.get_ontology(path.as_uri()).load(only_local=True)
        *synonyms, definition = (declare_property(ontology, iri) for iri in (*SYNONYMS, DEFINITION))
        for term in ontology.classes():
            if term.label and not term.deprecated:
                label = term.label[0]
                for parent in term.is_a:
                    if isinstance(parent, owlready2.ThingClass) and parent.label:
                        yield label, "is a", parent.label[0]
                yield from ((label, "has synonym", value) for synonym in synonyms for value in synonym[term])
                yield from ((label, "is defined as", value) for value in definition[term])

    def declare_property(ontology, iri):
        """The files use these properties without declaring them."""
        name = iri.replace("#", "/").rpartition("/")[2]
        namespace = ontology.get_namespace(iri.removesuffix(name))
        return owlready2.IRIS[iri] or type(name, (owlready2.AnnotationProperty,), {"namespace": namespace})

    return lambda path, output_directory: write_sentences(extract_facts(path), output_directory)


IMPLEMENTATIONS = {"ours": load_bioinfuse, "owlready2": load_owlready2, "rdflib": load_rdflib}


def run_implementation(name, path):
    convert_ontology = IMPLEMENTATIONS[name]()
    with tempfile.TemporaryDirectory() as output_directory:
        timing = measure(lambda: convert_ontology(Path(path), Path(output_directory)))
    print(json.dumps({"cpu": timing.cpu, "sentences": timing.result, "peak_mb": get_peak_memory_mb()}))


def main():
    table = Table("Ontology to sentences: CPU seconds on one thread, the best of three runs (rdflib: one)")
    with tempfile.TemporaryDirectory() as directory:
        for name in ("hp.owl", "go.owl"):
            with (
                gzip.open(get_data_directory() / f"ontologies/{name}.gz") as compressed,
                Path(directory, name).open("wb") as decompressed,
            ):
                shutil.copyfileobj(compressed, decompressed)
            runs = {name: [] for name in IMPLEMENTATIONS}
            for implementation in [*["ours", "owlready2"] * 3, "rdflib"]:
                runs[implementation].append(
                    run_json(
                        sys.executable, "-m", "benchmarks.onto2sen", implementation, Path(directory, name)
                    )
                )
            best = {
                implementation: min(results, key=lambda result: result["cpu"])
                for implementation, results in runs.items()
            }
            own_result = best.pop("ours")
            for peer, peer_result in best.items():
                columns = {"ours_mb": own_result["peak_mb"], "peer_mb": peer_result["peak_mb"]}
                columns |= {
                    "ours_sentences": own_result["sentences"],
                    "peer_sentences": peer_result["sentences"],
                }
                table.compare(name, peer, own_result["cpu"], peer_result["cpu"], **columns)
    table.show()


if __name__ == "__main__":
    run_implementation(*sys.argv[1:]) if sys.argv[1:] else main()
