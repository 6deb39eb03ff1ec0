from collections import Counter
from dataclasses import replace

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.corpus import storage
from bioinfuse.text_miner.documents import collect
from bioinfuse.text_miner.parsing import load_parser
from bioinfuse.text_miner.parsing.scispacy_loader import import_scispacy
from tests.text_miner.records import format_pubtator


def test_only_sentences_with_two_genes_are_parsed_and_each_pair_once(write_file, parser):
    abstract = "{IL-6:1} rose (Fig. 2). {IL-6:1} is {IL6:1}. "
    abstract += "{IL-6:1}/{STAT3:2}-driven {tumor necrosis factor:3} needs {STAT3:2}."
    counts = Counter()
    pairs = list(
        find_pairs(
            collect([write_file("a", format_pubtator(1, "A title", abstract, [(1, 3)]))]), parser, counts
        )
    )
    assert counts == {"sentences": 1, "gold_pairs": 1}
    assert {pair.key: pair.label for pair in pairs} == {
        ("1", "2"): False,
        ("1", "3"): True,
        ("2", "3"): False,
    }
    assert list(pairs[0].graph.sentence.words) == [
        "GENE",
        "/",
        "GENE",
        "-",
        "driven",
        "GENE",
        "needs",
        "GENE",
        ".",
    ]


def test_table_of_genes_is_counted_and_not_paired(write_file, parser):
    counts, listing = Counter(), " ".join(f"{{G{n}:{n}}}" for n in range(200))
    assert not list(find_pairs(collect([write_file("a", format_pubtator(1, listing))]), parser, counts))
    assert counts["oversized_sentences"] == 1


@given(
    st.lists(st.sampled_from([*"()[]/,-. ", " and ", " binds ", "α", "x1", "  ", "\t"]), max_size=25),
    st.data(),
)
def test_any_sentence_gives_one_tree_with_a_token_for_each_mention(parser, parts, data):
    text = "A" + "".join(parts) + "B"
    non_space_offsets = st.sampled_from(
        [offset for offset, letter in enumerate(text) if not letter.isspace()]
    )
    spans = [
        (min(ends), max(ends) + 1)
        for ends in data.draw(
            st.lists(st.tuples(non_space_offsets, non_space_offsets), min_size=2, max_size=4)
        )
    ]
    ((sentence, tokens),) = parser.parse([(text, [[span] for span in spans])])
    assert sum(head == token for token, head in enumerate(sentence.heads)) == 1
    for (start, end), token in zip(spans, tokens, strict=True):
        assert start <= sentence.starts[token] < sentence.ends[token] <= end
        path, _ = sentence.find_path(tokens[0], token)
        assert (path[0], path[-1], len(set(path))) == (tokens[0], token, len(path))


def test_parser_name_is_never_a_path(tmp_path, monkeypatch, parser):

    spacy.blank("en").to_disk(tmp_path / "here")
    monkeypatch.chdir(tmp_path)
    for name in ("here", "os"):
        with pytest.raises(InputError, match="not installed"):
            load_parser(name)


def test_corpus_round_trips(synthetic_pairs, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "BATCH_SIZE", 50)
    metadata = storage.CorpusMetadata("parser", "1", {"documents": 3})
    storage.write_corpus(tmp_path / "a", synthetic_pairs, metadata)
    assert (storage.read_metadata(tmp_path / "a"), list(storage.read_pairs(tmp_path / "a"))) == (
        metadata,
        synthetic_pairs,
    )
    storage.write_corpus(tmp_path / "b", [], replace(metadata, format=99))
    with pytest.raises(InputError, match="Upgrade"):
        storage.read_metadata(tmp_path / "b")


def test_corpus_whose_parse_has_a_cycle_is_rejected(synthetic_pairs, tmp_path):
    pair = synthetic_pairs[0]
    cyclic = replace(pair.graph.sentence, heads=[1, 2, 0, *[0] * (len(pair.graph.sentence.heads) - 3)])
    storage.write_corpus(
        tmp_path / "a",
        [replace(pair, graph=replace(pair.graph, sentence=cyclic))],
        storage.CorpusMetadata("p", "1"),
    )
    with pytest.raises(InputError, match="not a tree"):
        list(storage.read_pairs(tmp_path / "a"))


def test_aimed_has_its_published_pairs(literature, parser):
    pairs = list(find_pairs(collect([literature / "ppi/AIMed-test.xml"]), parser))
    assert (len(pairs), sum(pair.label for pair in pairs)) == (1095, 191)


def test_fast_sentence_splitting_agrees_with_scispacy(literature, parser):
    pysbd_sentencizer = import_scispacy("custom_sentence_segmenter").pysbd_sentencizer

    actual, expected = set(), set()
    for document in list(collect([literature / "biored/Dev.PubTator"]))[:40]:
        text = document.text.partition("\n")[2]
        dense_mentions = [(offset, offset + 1) for offset in range(0, len(text), 10)]
        actual |= {
            text[slice(*span)] for span in parser.split_sentences(text, (0, len(text)), dense_mentions)
        }
        expected |= {
            sentence.text.rstrip() for sentence in pysbd_sentencizer(parser.nlp.tokenizer(text)).sents
        }
    assert len(actual & expected) > 0.98 * len(expected)
