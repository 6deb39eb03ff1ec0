import pytest

from bioinfuse.shared.builtin import get_builtin_path
from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.documents import Document, Mention, collect
from bioinfuse.text_miner.normalization.gene_files import read_genes
from bioinfuse.text_miner.normalization.genes import Gene, GeneTable, read_stored_genes
from bioinfuse.text_miner.normalization.normalizers import NORMALIZERS, normalize_document
from bioinfuse.text_miner.normalization.tagger import Tagger
from tests.text_miner.records import format_pubtator

TAGGER = Tagger(
    GeneTable(
        [
            Gene("9606", "1", "TNF", ("TNFA",), "tumor necrosis factor"),
            Gene("9606", "2", "IL6"),
            Gene("9606", "3", "WAS"),
            Gene("9606", "4", "CAT", (), "catalase"),
            Gene("9606", "5", "AR", (), "androgen receptor"),
            Gene("9606", "6", "CAD"),
        ]
    )
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IL-6/TNF-α and Il6, not IL66 or xIL6.", [("IL-6", "2"), ("TNF-α", "1"), ("Il6", "2")]),
        ("Tumor necrosis factor-induced death", [("Tumor necrosis factor", "1")]),
        ("Was the cat ill? Cat CAT was low.", [("CAT", "4")]),
        ("AR rose.", []),
        ("The androgen receptor (AR) rose. AR fell.", [("androgen receptor", "5"), ("AR", "5"), ("AR", "5")]),
        ("In coronary artery disease (CAD), IL6 rises. CAD kills.", [("IL6", "2")]),
    ],
)
def test_tagger_handles_names_words_and_abbreviations(text, expected):
    assert [
        (text[m.start : m.end], *m.genes) for m in TAGGER.normalize(Document("1", text)).mentions
    ] == expected


@pytest.fixture(scope="module")
def human_genes():
    return read_stored_genes(get_builtin_path("ggi") / "genes.tsv.gz")


def list_symbols(text, genes):
    mentions = normalize_document(Document("1", text), genes).mentions
    return [
        genes.by_id[id].symbol if id in genes.by_id else id for mention in mentions for id in mention.genes
    ]


@pytest.mark.parametrize("name", NORMALIZERS)
def test_normalizer_gives_ordered_mentions_with_ids_and_taxa(name, human_genes):
    text = "In patients, MDM2 binds TP53."
    expected = (Mention(((13, 17),), ("4193",), "9606"), Mention(((24, 28),), ("7157",), "9606"))
    given = tuple(mention._replace(taxon="") for mention in expected) if name == "annotations" else None
    normalized = NORMALIZERS[name](human_genes).normalize(Document("1", text, given))
    assert (normalized.text, normalized.mentions) == (text, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AKT1/2 and MMP-2 and -9 were induced.", "AKT1 AKT2 MMP2 MMP9"),
        ("COX-2 and p21 rose.", "PTGS2 CDKN1A"),
        ("MT-CO2 binds SCO1.", "MT-CO2 SCO1"),
        ("AMPK inhibits NF-κB and ERK.", "FPLX:AMPK FPLX:NFkappaB FPLX:ERK"),
        ("Angiotensinogen (AGT) and angiotensin-converting enzyme (ACE) were genotyped.", "AGT AGT ACE ACE"),
        ("The renin-angiotensin system (RAS) is active. RAS blockade helps.", "REN"),
        ("IGF-II and interleukin (IL)-10 were secreted.", "IGF2 IL10"),
        ("By NMR and ELISA, OS and TNM stage did not depend on ER stress in SGC-7901 or MCF-7 cells.", ""),
        ("MET was amplified in patients who met the criteria.", "MET"),
        ("miR-21-5p represses PTEN.", "MIR21 PTEN"),
        ("A yeast two-hybrid screen showed that BRCA1 binds BARD1.", "BRCA1 BARD1"),
    ],
)
def test_names_are_read_in_context(text, expected, human_genes):
    assert list_symbols(text, human_genes) == expected.split()


@pytest.mark.parametrize("species", ["Arabidopsis", "Drosophila", "budding yeast", "C. elegans", "zebrafish"])
def test_other_species_get_no_human_id(species, human_genes):
    mentions = normalize_document(Document("1", f"In {species}, CDC42 binds PAK1."), human_genes).mentions
    assert len(mentions) == 2
    assert not any(mention.genes[0].isdecimal() or mention.taxon == "9606" for mention in mentions)


def test_roman_numerals_locus_tags_and_bracketed_symbols_use_the_given_table(write_file):
    rows = [
        "tax_id\tGeneID\tSymbol\tLocusTag\tdescription",
        "3702\t1\tGLM2\tAT1G99990\tglimmerin 2",
        "3702\t2\tSWRD\t-\tswardin",
    ]
    genes = read_genes(write_file("genes.tsv", "\n".join(rows)))
    text = "In Arabidopsis, glimmerin II causes slow wavy root development (SWRD). SWRD binds AT1G99990."
    assert list_symbols(text, genes) == ["GLM2", "SWRD", "SWRD", "GLM2"]


def test_gene_pairs_neither_with_its_ortholog_nor_within_one_name(human_genes, parser, write_file):
    text = format_pubtator(
        1, "In mice, {Trp53:22059} and {TP53:7157} bind {Smad2/3:4087,4088} or {Smad2/3:4087,4088}."
    )
    documents = [normalize_document(document, human_genes) for document in collect([write_file("a", text)])]
    assert documents[0].orthologs == (("22059", "7157"),)
    expected = {("22059", "4087"), ("22059", "4088"), ("4087", "7157"), ("4088", "7157")}
    assert {pair.key for pair in find_pairs(documents, parser)} == expected
