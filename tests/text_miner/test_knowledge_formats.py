import datetime
import gzip
import random

import networkx as nx
import openpyxl
import pytest

from bioinfuse.shared.contracts.read_summary import collect_reads
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.tables import delimited
from bioinfuse.text_miner.knowledge import read_knowledge
from bioinfuse.text_miner.normalization.gene_files import read_genes
from bioinfuse.text_miner.normalization.genes import Gene, GeneTable, read_stored_genes

SYMBOLS = ["AAA1", "BBB2", "CCC3", "SEPTIN7", "MARCHF1", "MTARC1", "MARCHF5"]
GENES = GeneTable(
    Gene("9606", str(id), symbol, identifiers=(f"Y{id}W",)) for id, symbol in enumerate(SYMBOLS, 11)
)
MITAB = (
    "uniprotkb:P1\tuniprotkb:P2\tentrez gene/locuslink:11\t-\t-\tpsi-mi:x(short)|uniprotkb:BBB2(gene name)"
)
FILES = {
    "mitab.txt": MITAB + "\t-" * 9 + "\n",
    "hetionet.sif": "source\tmetaedge\ttarget\nGene::11\tGr>G\tGene::12\nGene::11\tGcG\tGene::13\n"
    "Biological Process::GO:1\tGpBP\tGene::11\n",
    "primekg.csv": "relation,x_index,x_id,x_type,x_name,y_index,y_id,y_type,y_name\n"
    "ppi,0,11,gene/protein,AAA1,1,12,gene/protein,BBB2\nd,0,11,gene/protein,AAA1,2,13,disease,asthma\n",
    "string.tsv": "#node1\tnode2\tnode1_string_id\tnode2_string_id\nAAA1\tBBB2\t9606.E1\t9606.E2\n",
    "omnipath.tsv": "source\ttarget\tsource_genesymbol\ttarget_genesymbol\nP1\tP2\tAAA1\tBBB2\n"
    "COMPLEX:P1_P2\tP3\tAAA1_BBB2\tCCC3\n",
    "signor.tsv": "AAA1\tprotein\tP1\tUNIPROT\tBBB2\tprotein\tP2\tUNIPROT\tup-regulates\tbinding\n"
    "water\tchemical\tC\tChEBI\tBBB2\tprotein\tP2\tUNIPROT\tup-regulates\tbinding\n",
    "trrust.tsv": "AAA1\tBBB2\tRepression\t1234567\n",
    "triples.txt": "AAA1 activates BBB2\n",
    "typed.csv": "AAA1,BBB2,binds\n",
    "weighted.csv": "AAA1;BBB2;0,9\n",
    "r.txt": '"bait" "prey"\n"1" "AAA1" "BBB2"\n"2" "BBB2" "AAA1"\n',
    "unknown.csv": "upstream,downstream\nAAA1,BBB2\n",
    "upper-case.csv": "UPSTREAM,DOWNSTREAM\n<i>AAA1</i>,BBB2\n",
    "pandas.csv": ",0,1\n0,AAA1,BBB2\n",
    "networkx.txt": "AAA1 BBB2 {'weight': 1}\n",
    "a.graphml": "\n".join(nx.generate_graphml(nx.Graph([("AAA1", "BBB2")]))),
    "matrix.csv": ",AAA1,BBB2,CCC3\nAAA1,1,1,0\nBBB2,1,0,0\nCCC3,0,0,0\n",
    "r-matrix.txt": "AAA1 BBB2 CCC3\nAAA1 0 1 0\nBBB2 0 0 0\nCCC3 0 0 0\n",
    "locus-tags.xml": '<pathway org="sce"><entry id="1" name="sce:Y11W" type="gene"/>'
    '<entry id="2" name="sce:Y12W" type="gene"/><relation entry1="1" entry2="2" type="PPrel"/></pathway>',
}


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_pair(write_file, name):
    assert list(read_knowledge([write_file(name, FILES[name])], GENES).pairs) == [("11", "12")]


@pytest.mark.parametrize("name", ["signor.tsv", "trrust.tsv", "triples.txt", "unknown.csv", "r-matrix.txt"])
def test_layout_is_detected_without_genes(write_file, name):
    assert list(read_knowledge([write_file(name, FILES[name])]).pairs) == [("AAA1", "BBB2")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "study,first,second\nS1,AAA1,BBB2\n", '"study", "first", "second".*`knowledge_columns'),
        ("a.csv", "AAA1,BBB2,CCC3\n", "3 columns without a header"),
        ("a.gmt", "SET\tna\tAAA1\tBBB2\n", "gene sets"),
        ("a.csv", ",AAA1,BBB2\nAAA1,1,0.3\nBBB2,0.3,1\n", "holds scores"),
        ("a.xml", '<pathway org="ko"><entry id="1" type="ortholog"/></pathway>', "no gene entries"),
        ("a.xml", '<pathway org="hsa"><entry id="1" type="map"/></pathway>', "no relation"),
        ("a.xml", '<entrySet level="2"><entry/></entrySet>', "MITAB"),
        ("a.csv", "gene,score\nAAA1,0.5\n", "no interaction"),
    ],
)
def test_ambiguous_or_unsupported_file_is_rejected(write_file, name, text, message):
    with pytest.raises(InputError, match=message):
        read_knowledge([write_file(name, text)], GENES)


@pytest.mark.parametrize(
    ("text", "source", "target"),
    [("gene_a,gene_b,other\nCCC3,AAA1,BBB2\n", "gene_b", "other"), ("CCC3,AAA1,BBB2\n", "2", "3")],
)
def test_job_field_names_the_columns(write_file, text, source, target):
    knowledge = read_knowledge([write_file("a.csv", text)], GENES, {"source": source, "target": target})
    assert list(knowledge.pairs) == [("11", "12")]


def test_rows_keep_their_direction_and_relation(write_file):
    path = write_file("a.csv", "tf,target,effect\nCCC3,CCC3,binds\nBBB2,AAA1,represses\n")
    (part,) = read_knowledge([path], GENES).interactions
    assert (part.genes[part.sources[0]], part.genes[part.targets[0]]) == ("12", "11")
    assert part.attributes["relation"].to_pylist() == ["represses"]


def test_dates_are_restored_or_named(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["gene_a", "gene_b"])
    for cell in (datetime.date(2024, 9, 7), "5-Mar", "1-Mar", "BBB2"):
        workbook.active.append([cell, "AAA1"])
    workbook.save(tmp_path / "a.xlsx")
    with collect_reads() as summaries:
        knowledge = read_knowledge([tmp_path / "a.xlsx"], GENES)
    assert list(knowledge.pairs) == [("11", "12"), ("11", "14"), ("11", "17")]
    assert summaries[0].notes[1].endswith("fit no single gene (1): 1-Mar.")


def test_index_equals_a_dictionary_across_batches(write_file, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    generator = random.Random(0)
    rows = [(*map(str, generator.choices(range(1, 15), k=2)), generator.choice("PQ")) for _ in range(150)]
    expected = {}
    for a, b, pathway in rows:
        if a != b:
            expected.setdefault((min(a, b), max(a, b)), set()).add(pathway)
    path = write_file("a.csv", "\n".join(map(",".join, [("gene_a", "gene_b", "pathway"), *rows])))
    knowledge = read_knowledge([path])
    assert len(knowledge.interactions) > 1
    assert {pair: set(pathways) for pair, pathways in knowledge.pairs.items()} == expected
    assert knowledge.get_sources("1", "99") == ()


@pytest.mark.parametrize(
    "text",
    [
        "9606\t14\tSEPT7\t-\tOLD|NEW\n",
        "hgnc_id\tsymbol\talias_symbol\tprev_symbol\tentrez_id\nHGNC:1\tSEPT7\tOLD\tNEW\t14\nHGNC:2\tX\t\t\t\n",
        'My genes\n\nTax ID;Gene ID;Gene Symbol;Aliases\n9606;14;7-Sep;"OLD, NEW"\n',
        "taxon,entrez,symbol,synonym\n9606,14.0,SEPT7,OLD\n9606,14.0,SEPT7,NEW\n",
    ],
)
def test_gene_table_layouts(write_file, tmp_path, text):
    genes = read_genes(write_file("genes.txt", text))
    assert [gene[:4] for gene in genes.by_id.values()] == [("9606", "14", "SEPT7", ("OLD", "NEW"))]
    genes.write(tmp_path / "stored")
    assert read_stored_genes(tmp_path / "stored").by_id == genes.by_id


def test_stored_genes_of_model_format_1_are_read(write_file):
    text = "tax_id\tgeneid\tsymbol\tsynonyms\tdescription\tother_designations\n\tIL-2\tIL-2\tA|B\t\t"
    genes = read_stored_genes(write_file("genes.tsv.gz", gzip.compress(text.encode())))
    assert genes.by_id == {"IL-2": Gene("", "IL-2", "IL-2", ("A", "B"))}
