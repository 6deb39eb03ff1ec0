import pytest

from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.corpus.distant_supervision import find_reliable_labels, label_pairs
from bioinfuse.text_miner.documents import collect
from bioinfuse.text_miner.knowledge import read_knowledge
from bioinfuse.text_miner.normalization.gene_files import read_genes
from bioinfuse.text_miner.normalization.genes import Gene, GeneTable
from tests.text_miner.records import format_pubtator

KGML = """<pathway name="path:hsa99999" title="Made up">
  <entry id="1" name="hsa:1 hsa:2" type="gene"><graphics name="AAA1, OLD..."/></entry>
  <entry id="2" name="hsa:3" type="gene"/><entry id="3" name="hsa:4" type="gene"/>
  <entry id="4" name="undefined" type="group"><component id="2"/><component id="3"/></entry>
  <entry id="5" name="hsa:5" type="gene"/><entry id="6" name="cpd:C1" type="compound"/>
  <relation entry1="1" entry2="4" type="PPrel"><subtype name="indirect effect"/></relation>
  <relation entry1="5" entry2="2" type="maplink"/><relation entry1="5" entry2="6" type="PCrel"/>
</pathway>"""
GENES = GeneTable(
    [
        Gene("9606", "1", "AAA1", ("OLD", "BOTH")),
        Gene("9606", "2", "BBB2", ("BOTH", "AAA1")),
        Gene("9606", "7", "GGG7"),
    ]
)


def test_kgml_groups_alternatives_and_maplinks(write_file):
    knowledge = read_knowledge([write_file("a.xml", KGML)])
    assert sorted(map("".join, knowledge.pairs)) == ["13", "14", "23", "24", "34"]
    assert knowledge.get_sources("3", "1") == ("hsa99999 Made up",)
    assert [knowledge.get_symbol("1"), knowledge.get_symbol("2")] == ["AAA1", ""]


@pytest.mark.parametrize(
    "text",
    [
        "1\t2\n",
        ",gene_a,gene_b\n0,1,2\n",
        "aaa1 bbb2\n",
        "gene_a,gene_b,label\nAAA1,BBB2,1\nAAA1,GGG7,0\n",
        "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\nAAA1\tinteracts-with\tBBB2\n",
        "My interactions\n\nscore;Gene A;Gene B\r\n0,5;old;BBB2\r\n",
        "# from,somewhere\nhsa:1,2.0\n",
        "#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\n77\t2\t1\n78\t-\t1\n",
        "ENTITYA;TYPEA;DATABASEA;ENTITYB;TYPEB\nAAA1;protein;U;BBB2;protein\nAAA1;protein;U;water;chemical\n",
    ],
)
def test_tables_by_id_or_symbol(write_file, text):
    assert list(read_knowledge([write_file("a.txt", text)], GENES).pairs) == [("1", "2")]


def test_sif_line_has_any_number_of_partners(write_file):
    knowledge = read_knowledge([write_file("a.sif", "1 pp 2 3\n4\n")])
    assert (list(knowledge.pairs), sorted(knowledge.members)) == ([("1", "2"), ("1", "3")], list("1234"))


def test_column_without_genes_is_rejected(write_file):
    with pytest.raises(InputError, match="3 of the 6 names, such as ASTHMA"):
        read_knowledge([write_file("a.tsv", "gene\tdisease\n" + "AAA1\tasthma\n" * 3)], GENES)


def test_ambiguous_alias_resolves_to_none():
    assert [GENES.resolve_symbol(name) for name in ("both", "Aaa1", "OLD")] == [None, "1", "1"]


@pytest.mark.parametrize(("name", "text"), [("a.tsv", "AAA1\nBBB2\n"), ("a.xml", "<html/>"), ("a.csv", "")])
def test_file_without_interactions_is_rejected(write_file, name, text):
    with pytest.raises(InputError, match=name):
        read_knowledge([write_file(name, text)])


def test_symbols_cannot_label_ids_without_genes(write_file):
    with pytest.raises(InputError, match="Set `genes`"):
        read_knowledge([write_file("a.tsv", "AAA1\tBBB2\n")]).check_identifier_types(documents_use_ids=True)


def test_gene_of_uncovered_species_is_not_labelled_negative(write_file, parser):
    text = format_pubtator(
        1, "{A:1} binds {C:3}, {E:5}, {G:7}, {Mouse:8(Tax:10090)}, {H:9(Tax:9606)} and {Unsure:10}."
    )
    pairs = [pair for pair in find_pairs(collect([write_file("a", text)]), parser) if pair.genes[0] == "1"]
    labelled = label_pairs(pairs, read_knowledge([write_file("a.xml", KGML)], GENES))
    assert {pair.genes[1]: pair.label for pair in labelled} == {"3": True, "5": False, "7": False, "9": False}


def test_listed_known_pair_and_stated_unknown_pair_are_noisy_labels(write_file, parser):
    text = format_pubtator(
        1, "{E:5} activates {G:7}", "{E:5} bound {G:7}. We measured {A:1}, {B:2}, {C:3}, {D:4} and {H:9}."
    )
    pairs = list(
        label_pairs(
            find_pairs(collect([write_file("a", text)]), parser),
            read_knowledge([write_file("a.xml", KGML)], GENES),
        )
    )
    predictions = {
        "".join(pair.key): bool(is_reliable)
        for pair, is_reliable in zip(pairs, find_reliable_labels(pairs), strict=True)
    }
    assert [predictions["57"], predictions["13"], predictions["12"]] == [False, False, True]


def test_real_tables_contain_known_pairs(literature):
    genes = read_genes(literature / "Homo_sapiens.gene_info.gz")
    for name, a, b in [
        ("kegg/hsa05200.xml", "TP53", "MDM2"),
        ("signor_test_data.csv", "CASP3", "PARP1"),
        ("trrust_rawdata.human.tsv", "AATF", "BAX"),
        ("biogrid_test.txt", "852343", "856470"),
    ]:
        knowledge = read_knowledge([literature / "knowledge" / name], genes)
        assert knowledge.get_sources(knowledge.normalize_gene(a), knowledge.normalize_gene(b))
