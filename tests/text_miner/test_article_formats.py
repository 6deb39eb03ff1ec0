import gzip
import json

import pytest

from bioinfuse.shared.contracts.read_summary import collect_reads
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.articles import read_articles
from bioinfuse.text_miner.documents import collect
from tests.text_miner.records import format_pubtator

TITLE, ABSTRACT = "On β cells.", "AAA1 binds BBB2 in 50% of cells."
PUBMED_TEXT = f"""1. J Made Up. 2021 Mar 4;2(1):3-9. doi: 10.0/a. Epub 2021 Jan
2.

{TITLE}

[Article in French]

Author A(1).

Author information:
(1)The CCC3 and DDD4 Institute.

Comment in
    J Made Up. 2022;3:1.

AAA1 binds BBB2
in 50% of cells.

Copyright © 2021 A Publisher.

DOI: 10.0/a
PMID: 7 [Indexed for MEDLINE]

Conflict of interest statement: None.
"""
FILES = {
    "a.ris": f"Provider: X\n\nTY  - JOUR\nT1  - {TITLE}\nAB  - AAA1 binds BBB2\nin 50% of cells.\n"
    "KW  - CCC3\nDDD4\nAN  - 7\nER  -",
    "embase.txt": f"TY  - JOUR\nDB  - Embase\nAN  - 123\nC5  - 7\nTI  - {TITLE}\nN2  - {ABSTRACT}\nER  - \n",
    "a.bib": "% Exported\n@Article{key,\n Title = {On $\\beta$ cells.},\n pmid = {7},\n"
    " abstract = {\\textit{AAA1} binds {BBB}$_{2}$ in 50% of cells.}}",
    "a.nbib": f"\nPMID- 7\nTI  - {TITLE}\nAB\xa0 – AAA1 binds\n\n      BBB2 in 50% of cells.\nFAU - A\n",
    "abstract.txt": PUBMED_TEXT,
    "savedrecs.txt": f"FN Clarivate\nVR 1.0\nPT J\nTI {TITLE}\nAB {ABSTRACT}\nPM 7\nER\n\nEF",
    "savedrecs-tabs.txt": f"PT\tAU\tTI\tAB\tPM\nJ\tA\t{TITLE}\t{ABSTRACT}\t7\n",
    "a.enw": f"%0 Journal Article\n%T {TITLE}\n%X {ABSTRACT}\n%K CCC3\nDDD4\n%M 7\n",
    "endnote.xml": f"<xml><records><record><titles><title><style>{TITLE}</style></title></titles>"
    f"<accession-num>7</accession-num><abstract>{ABSTRACT}</abstract></record></records></xml>",
    "a.nxml": '<!DOCTYPE article SYSTEM "JATS.dtd"><article><front><article-meta>'
    '<article-id pub-id-type="pmid">7</article-id><title-group><article-title>On &beta; cells.'
    "</article-title></title-group></article-meta></front><body><p><italic>AAA1</italic> binds BBB2"
    '<sup><xref ref-type="bibr">1</xref>,<xref ref-type="bibr">2</xref></sup> in 50% of cells.</p>'
    "<table><tr><td>CCC3</td></tr></table></body><back><ref-list>DDD4</ref-list></back></article>",
    "scopus.csv": f"Authors,Title,Abstract,PubMed ID\nA,{TITLE},"
    "<i>AAA1</i> binds BBB<inf>2</inf> in 50&#37; of cells.,7.0\n",
    "zotero.csv": f"My library\n\nKey;Title;Abstract Note;PMID\nK;{TITLE};{ABSTRACT};7\n;;;\n",
    "headerless.tsv": f"7\t{TITLE}\t{ABSTRACT}\n",
    "a.jsonl": json.dumps({"pmid": 7, "title": TITLE, "abstractText": ABSTRACT}),
    "a.pubtator": format_pubtator(7, TITLE, ABSTRACT),
    "bioc.json": json.dumps({"id": "7", "passages": [{"text": TITLE}, {"text": ABSTRACT}]}),
}


def format_pubmed_xml(*records, deleted=()):
    articles = "".join(
        f'<PubmedArticle><MedlineCitation><PMID Version="{version}">{pmid}</PMID>'
        f"<Article><ArticleTitle>{title}</ArticleTitle></Article></MedlineCitation></PubmedArticle>"
        for pmid, version, title in records
    )
    pmids = "".join(f'<PMID Version="1">{pmid}</PMID>' for pmid in deleted)
    return f"<PubmedArticleSet>{articles}<DeleteCitation>{pmids}</DeleteCitation></PubmedArticleSet>"


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_format_gives_the_same_article(write_file, name, newline):
    path = write_file(name, gzip.compress(("\ufeff" + FILES[name].replace("\n", newline)).encode()))
    with collect_reads() as summaries:
        (article,) = read_articles([path])
    assert (article.id, article.title, article.passages) == ("7", TITLE, (ABSTRACT,))
    assert [summary.rows for summary in summaries] == [1]
    assert [(document.id, document.text) for document in collect([path])] == [("7", f"{TITLE}\n{ABSTRACT}")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ris", "TY  - JOUR\nTI  - Cut", "line 1: the RIS record has no ER"),
        ("a.bib", "@article{a, title={Cut", "line 1: the BibTeX entry is malformed"),
        ("a.txt", PUBMED_TEXT + "\n\n2. J Made Up. 2020;1:1.\n\nCut", "no PMID line"),
        ("a.txt", "123\n456\n", "list of PMIDs"),
        ("a.txt", "1: Author A. A title. J Made Up. 2020;1:1.\nPMID: 7.\n", "Summary"),
        ("a.txt", "%PDF-1.7", "PDF"),
        ("a.xml", "<?xml version='1.0'?><rss/>", "not PubMed XML"),
        ("a.csv", "title,Inhalt\nOne,Two\n", '"title", "Inhalt".*`document_columns.text`'),
        ("a.csv", "pmid,abstract\n1,NA\n", "no document"),
    ],
)
def test_unreadable_file_is_rejected_with_the_cause(write_file, name, text, message):
    with pytest.raises(InputError, match=message):
        list(collect([write_file(name, text)]))


def test_job_field_names_the_text_column(write_file):
    path = write_file("a.csv", "pmid,abstract,Inhalt\n,One,Two\nNA,One,Three\n")
    documents = collect([path], columns={"text": "Inhalt"})
    assert [(document.id, document.text) for document in documents] == [("a:1", "Two"), ("a:2", "Three")]


def test_prose_that_lists_column_names_is_no_table(write_file):
    assert (
        len(read_articles([write_file("a.txt", "Title, abstract, and text were\nscreened.\n\nMore.")])) == 2
    )


def test_single_column_keeps_its_commas(write_file):
    articles = read_articles([write_file("a.csv", 'text\nA binds B, C\n"D binds E, F"\n')])
    assert [article.passages for article in articles] == [("A binds B, C",), ("D binds E, F",)]


def test_pubmed_csv_gives_titles_and_a_note(write_file):
    with collect_reads() as summaries:
        (article,) = read_articles([write_file("a.csv", "PMID,Title,Authors,Citation\n7,One,A,J 2020\n")])
    assert article.title == "One"
    assert "no abstracts" in summaries[0].notes[0]


def test_updates_apply_across_files_in_their_own_order(write_file):
    baseline = format_pubmed_xml((1, 1, "Old"), (2, 1, "Deleted"), (3, 2, "Second"))
    update = format_pubmed_xml((1, 1, "Revised"), (3, 1, "First"), deleted=[2])
    paths = [write_file("pubmed26n1300.xml", update), write_file("pubmed26n0001.xml", baseline)]
    with collect_reads() as summaries:
        assert [document.text for document in collect(paths)] == ["Revised", "Second"]
    assert summaries[1].skipped == {"superseded by a later version": 1, "deleted from PubMed": 1}
    assert [article.title for article in read_articles(paths)] == ["Revised", "Second"]


def test_superscript_is_separated_and_comparison_is_kept(write_file):
    title = "AAA1<sup>-/-</sup>, BBB2¹² and CCC<sub>3</sub> at p&lt;0.05, a&lt;b and c&gt;d"
    (document,) = collect([write_file("a.xml", format_pubmed_xml((1, 1, title)))])
    assert document.text == "AAA1(-/-), BBB2(12) and CCC3 at p<0.05, a<b and c>d"


def test_nul_byte_is_no_part_of_a_gene_id(write_file):
    text = format_pubtator(1, "{A1:901} binds {B2:902}").replace("901", "901\0")
    (document,) = collect([write_file("a", text)])
    assert [mention.genes for mention in document.mentions] == [("901",), ("902",)]
