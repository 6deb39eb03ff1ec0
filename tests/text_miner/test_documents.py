import gzip
import json
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.documents import ReadStatistics, collect, read_documents
from bioinfuse.text_miner.documents.collection import deserialize_document, serialize_document
from bioinfuse.text_miner.documents.document import parse_gene_ids
from tests.text_miner.records import build_bioc, format_pubtator

TITLE, ABSTRACT = "Über {TNF-α:7124} & friends", "In β cells, {IL-6:3569}/{STAT3:6774} rose."
PUBTATOR_RECORD = format_pubtator(1, TITLE, ABSTRACT)


def list_mentions(document):
    return [(document.text[mention.start : mention.end], *mention.genes) for mention in document.mentions]


def format_bioc_xml(document):
    def format_annotation(annotation):
        location = annotation["locations"][0]
        return (
            f'<annotation><infon key="type">Gene</infon><infon key="NCBI Gene">'
            f"{annotation['infons']['identifier']}</infon>"
            f'<location offset="{location["offset"]}" length="{location["length"]}"/>'
            f"<text>{annotation['text']}</text></annotation>"
        )

    passages = "".join(
        f"<passage><offset>{p['offset']}</offset><text>{escape(p['text'])}</text>"
        f"{''.join(map(format_annotation, p['annotations']))}</passage>"
        for p in document["passages"]
    )
    return f"<collection><document><id>{document['id']}</id>{passages}</document></collection>"


BYTE_OFFSET_RECORD = build_bioc("1", TITLE, ABSTRACT, measure=lambda text: len(text.encode()))


@pytest.mark.parametrize(
    "content",
    [
        PUBTATOR_RECORD,
        "\ufeff" + PUBTATOR_RECORD.replace("\n", "\r\n"),
        gzip.compress(PUBTATOR_RECORD.replace("\n", " \n").encode(), mtime=0),
        PUBTATOR_RECORD.replace("\tTNF-α\t", "\tTNF-alpha\t").replace(" rose", "\0rose"),
        json.dumps({"documents": [build_bioc("1", TITLE, ABSTRACT)]}),
        "\ufeff" + json.dumps({"PubTator3": [BYTE_OFFSET_RECORD]}),
        json.dumps([BYTE_OFFSET_RECORD]),
        json.dumps(BYTE_OFFSET_RECORD) + "\n" + json.dumps(BYTE_OFFSET_RECORD),
        format_bioc_xml(build_bioc("1", TITLE, ABSTRACT)),
        format_bioc_xml(BYTE_OFFSET_RECORD),
    ],
    ids=range(10),
)
def test_every_format_gives_the_same_document(write_file, content):
    (document,) = collect([write_file("any.name", content)])
    assert (document.id, document.text) == ("1", "Über TNF-α & friends\nIn β cells, IL-6/STAT3 rose.")
    assert list_mentions(document) == [("TNF-α", "7124"), ("IL-6", "3569"), ("STAT3", "6774")]
    assert deserialize_document(serialize_document(document)) == document


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("12,34", (("12", "34"), "")),
        ("12(Tax:9606)", (("12",), "9606")),
        ("-", ((), "")),
        ("1;1", (("1",), "")),
    ],
)
def test_parse_gene_ids(field, expected):
    assert parse_gene_ids(field) == expected


def test_mention_with_wrong_offsets_is_dropped_and_reported(write_file):
    statistics = ReadStatistics()
    (document,) = collect([write_file("a", PUBTATOR_RECORD.replace("\tSTAT3\t", "\tSTAT5\t"))], statistics)
    assert len(document.mentions) == 2
    assert (statistics.misplaced_mentions, len(statistics.problems)) == (1, 1)


def test_invalid_record_is_reported_and_mostly_invalid_file_is_rejected(write_file):
    invalid = format_pubtator(2, "{A1:1} and {B2:2}").replace("|t|", "|t|Moved ").encode()
    statistics, latin = ReadStatistics(), "3|t|Café\n".encode("latin-1")
    valid = (PUBTATOR_RECORD + format_pubtator(4, "Another title")).encode()
    assert [document.id for document in collect([write_file("a", invalid + latin + valid)], statistics)] == [
        "1",
        "4",
    ]
    assert statistics.bad_records == 2
    assert "a, line 1: the offsets" in statistics.problems[0]
    with pytest.raises(InputError, match=r"2 of 3 records.*offsets"):
        list(collect([write_file("b", invalid + invalid + PUBTATOR_RECORD.encode())]))


def test_deduplication_keeps_the_best_annotated_document(write_file):
    unannotated = write_file(
        "bare", "PMID- 1\nTI  - Über TNF-α & friends\nAB  - In β cells,\n      IL-6/STAT3 rose again.\n"
    )
    gold = write_file(
        "gold", format_pubtator(1, TITLE, ABSTRACT, [(6774, 3569)]) + format_pubtator(5, "Nothing to relate")
    )
    other = write_file(
        "other", format_pubtator("copy", TITLE, ABSTRACT) + format_pubtator(1, "Quite unlike {A1:1}")
    )
    statistics = ReadStatistics()
    documents = {document.id: document for document in collect([unannotated, other, gold], statistics)}
    assert statistics.duplicates == 2
    assert {id: document.relations for id, document in documents.items()} == {
        "1": (("3569", "6774"),),
        "5": (),
        "1#2": None,
    }
    assert documents["1#2"].article == "1"


@pytest.mark.parametrize("offsets", [("0-3,9-10", "0-4"), ("0-2,9-9", "0-3")])
def test_discontinuous_ppi_mention_is_parsed(write_file, offsets):
    xml = """<corpus source="x"><document id="d"><sentence id="s" text="IL-2 and 4 bind.">
      <entity id="a" charOffset="{}" text="IL- 4"/><entity id="b" charOffset="{}" text="IL-2"/>
      <pair e1="b" e2="a" interaction="True"/><pair e1="a" e2="a" interaction="True"/>
    </sentence></document></corpus>"""
    (document,) = collect([write_file("a.xml", xml.format(*offsets))])
    assert [mention.spans for mention in document.mentions] == [((0, 3), (9, 10)), ((0, 4),)]
    assert document.links == ((0, 1),)


def test_plain_text_yields_one_document_per_paragraph(write_file):
    long = "A long paragraph. " * 20
    documents = list(collect([write_file("notes.txt", f"A title\n\n{long}\nwrapped\n\n\nShort.\n\nLast.")]))
    assert [document.id for document in documents] == ["notes:1", "notes:2", "notes:3"]
    assert documents[0].text == f"A title\n{long}wrapped"
    with pytest.raises(InputError, match="Set `genes`"):
        list(collect([write_file("notes.txt", long)], can_tag=False))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'PMID,Title,Abstract\n7,One,"Two, three."\n'),
        ("a.json", '{"id": 7, "title": "One", "text": "Two, three."}'),
    ],
)
def test_table_yields_one_document_per_row(write_file, name, text):
    assert [(document.id, document.text) for document in collect([write_file(name, text)])] == [
        ("7", "One\nTwo, three.")
    ]


def test_entity_cannot_read_a_file(write_file):
    secret = write_file("secret", "hidden")
    xml = f'<!DOCTYPE collection [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    xml += "<collection><document><id>&x;</id></document></collection>"
    with pytest.raises(InputError, match="entities"):
        list(collect([write_file("a.xml", xml)]))


@given(
    st.sampled_from([PUBTATOR_RECORD, json.dumps([BYTE_OFFSET_RECORD]), format_bioc_xml(BYTE_OFFSET_RECORD)]),
    st.data(),
)
def test_corrupt_file_yields_valid_mentions_or_input_error(write_file, content, data):
    offset, size = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 30))
    damaged = content[:offset] + data.draw(st.text('\t\n|<>"9-α', max_size=3)) + content[offset + size :]
    try:
        documents = list(read_documents(write_file("a", damaged)))
    except InputError as error:
        assert str(error).startswith("a")
    else:
        for document in documents:
            assert all(0 <= m.start < m.end <= len(document.text) for m in document.mentions or ())


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("biored/Dev.PubTator", 100),
        ("pubmed_result.xml", 214),
        ("replies/pubtator3/demo_pubtator.biocjson", 200),
        ("odd/bioc-sample.xml", 127),
    ],
)
def test_real_files_yield_expected_document_counts(literature, name, count):
    assert len(list(collect([literature / name]))) == count


def test_the_export_with_wrong_offsets_is_rejected(literature):
    with pytest.raises(InputError, match="offsets"):
        list(collect([literature / "odd/wrong-offsets.pubtator"]))


def test_table_sentences_of_one_article_are_not_deduplicated(write_file):
    rows = "pmid,sentence\n7,A1 binds B2\n8,C3 binds D4\n7,A1 inhibits B2\n7,A1 binds B2\n"
    actual = [(document.id, document.text) for document in collect([write_file("a.csv", rows)])]
    assert actual == [("7", "\nA1 binds B2\nA1 inhibits B2"), ("8", "C3 binds D4")]
