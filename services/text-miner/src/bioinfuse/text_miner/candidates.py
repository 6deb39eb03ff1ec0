"""Find candidate pairs: split a document, parse the sentences with two genes, and pair the genes."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import batched, combinations, islice

lazy from spacy.lang.en.stop_words import STOP_WORDS

from bioinfuse.text_miner.corpus.pairs import Context, LabelBasis, Pair, PairGraph, Sentence
from bioinfuse.text_miner.documents.document import Document, Mention, Span
from bioinfuse.text_miner.parsing.parser import Parser

MAX_SENTENCE_CHARACTERS = 2000
MAX_SENTENCE_GENES = 100  # larger ones are tables or lists, with quadratically many pairs
MAX_OTHER_OCCURRENCES = 2
MAX_TOPIC_WORDS, TOPIC_STEM_LENGTH = 250, 7
BATCH_SIZE = 256
_WORD = re.compile(r"\b[a-z]{4,}\b")
_PRONOUN = re.compile(  # not the impersonal "It is known that"
    r"(?<=\.\s)(?:It(?! (?:is|was|has|had|remains|seems|appears|may|might|can|could"
    r"|will|would|should|follows)\b)"
    r"|Th(?:is|e) (?:protein|kinase|enzyme|receptor|ligase))(?= )"
)


@dataclass(frozen=True)
class _CandidateSentence:
    """A sentence with two genes, and the indices of its mentions in the document."""

    span: Span
    mentions: list[int]


def resolve_pronouns(document: Document) -> Document:
    """Add a mention for an `It` or `This protein` that opens a sentence after one that a gene opens."""
    mentions, text, added = document.mentions or (), document.text, []
    for pronoun in _PRONOUN.finditer(text) if document.sentences is None else ():
        start = (
            max(text.rfind(". ", 0, pronoun.start() - 2) + 1, text.rfind("\n", 0, pronoun.start() - 1)) + 1
        )
        previous = [mention for mention in mentions if start - 2 <= mention.start < pronoun.start()]
        if previous and text[max(0, start - 2) : previous[0].start].strip(". \n") in ("", "The"):
            added.append(previous[0]._replace(spans=(pronoun.span(),)))
    return replace(document, mentions=tuple(sorted([*mentions, *added]))) if added else document


def find_pairs(
    documents: Iterable[Document], parser: Parser, counts: Counter[str] | None = None
) -> Iterator[Pair]:
    """Yield each gene pair of each sentence, or each mention pair if the gold labels link mentions.

    `counts` is incremented with the parsed `sentences`, the skipped `oversized_sentences`, and the articles'
    `gold_pairs`, including those that share no sentence.
    """
    counts = Counter() if counts is None else counts
    for batch in batched(documents, BATCH_SIZE, strict=False):
        candidates = [list(_find_candidate_sentences(document, parser, counts)) for document in batch]
        parses = iter(
            parser.parse(
                [
                    (
                        document.text[slice(*candidate.span)],
                        [_get_relative_spans(document, index, candidate) for index in candidate.mentions],
                    )
                    for document, sentences in zip(batch, candidates, strict=True)
                    for candidate in sentences
                ]
            )
        )
        for document, sentences in zip(batch, candidates, strict=True):
            counts["sentences"] += len(sentences)
            counts["gold_pairs"] += len(document.relations or ())
            yield from _build_pairs(document, sentences, list(islice(parses, len(sentences))))


def _get_relative_spans(document: Document, index: int, candidate: _CandidateSentence) -> list[Span]:
    assert document.mentions is not None
    return [
        (start - candidate.span[0], end - candidate.span[0]) for start, end in document.mentions[index].spans
    ]


def _find_candidate_sentences(
    document: Document, parser: Parser, counts: Counter[str]
) -> Iterator[_CandidateSentence]:
    mentions = document.mentions or ()

    def has_pair(indices: Sequence[int]) -> bool:
        genes = {*mentions[index].genes for index in indices}
        return len(indices) > 1 and (len(genes) > 1 or document.sentences is not None)

    def group_by_span(spans: Sequence[Span], indices: Iterable[int]) -> list[tuple[Span, list[int]]]:
        starts = [start for start, _ in spans]
        groups: list[tuple[Span, list[int]]] = [(span, []) for span in spans]
        for index in indices:
            groups[max(0, bisect_right(starts, mentions[index].start) - 1)][1].append(index)
        return groups

    if not has_pair(range(len(mentions))):
        return
    passages = document.sentences or [match.span() for match in re.finditer(r"\S[^\n]*", document.text)]
    for passage, passage_mentions in group_by_span(passages, range(len(mentions))):
        if not has_pair(passage_mentions):
            continue
        mention_spans = [(mentions[index].start, mentions[index].end) for index in passage_mentions]
        spans = (
            [passage] if document.sentences else parser.split_sentences(document.text, passage, mention_spans)
        )
        for (start, end), indices in group_by_span(spans, passage_mentions):
            if not has_pair(indices):
                continue
            start = min(start, *(mentions[index].start for index in indices))
            end = max(end, *(mentions[index].end for index in indices))
            genes = sum(len(mentions[index].genes) for index in indices)
            if end - start > MAX_SENTENCE_CHARACTERS or genes > MAX_SENTENCE_GENES:
                counts["oversized_sentences"] += 1
            else:
                yield _CandidateSentence((start, end), indices)


@lru_cache(maxsize=2**12)
def _normalize_gene(gene: str) -> str:
    """Return `gene` without letter case and non-word characters.

    Not `normalize_name`, which keeps `/`, `+` and trailing signs: stored models depend on this definition.
    """
    return gene if gene.isdecimal() else re.sub(r"\W", "", gene.lower())


def _extract_topic(document: Document) -> str:
    """Return the stems of the article's first words, excluding words that occur in a gene mention."""

    names = " ".join(document.text[mention.start : mention.end] for mention in document.mentions or ())
    excluded_words = STOP_WORDS.union(_WORD.findall(names.lower()))
    stems = (
        word[:TOPIC_STEM_LENGTH]
        for word in _WORD.findall(document.text.lower())
        if word not in excluded_words
    )
    return " ".join(islice(stems, MAX_TOPIC_WORDS))


def _build_pairs(
    document: Document, candidates: list[_CandidateSentence], parses: list[tuple[Sentence, list[int]]]
) -> Iterator[Pair]:
    mentions: Sequence[Mention] = document.mentions or ()
    title_end = document.text.find("\n")
    mention_counts = Counter(_normalize_gene(gene) for mention in mentions for gene in mention.genes)
    title_genes = {
        _normalize_gene(gene) for mention in mentions if mention.start < title_end for gene in mention.genes
    }
    cooccurrences = Counter(
        pair
        for candidate in candidates
        for pair in combinations(
            sorted({_normalize_gene(g) for i in candidate.mentions for g in mentions[i].genes}), 2
        )
    )
    gold = set(document.relations or ()) | set(document.links or ())
    basis: LabelBasis = (
        "mentions" if document.links is not None else "" if document.relations is None else "relations"
    )
    topic = _extract_topic(document) if candidates else ""
    orthologs = dict(document.orthologs)
    typed_labels: dict[object, tuple[str, str]] = {gold[:2]: gold[2:] for gold in document.typed_relations}

    for candidate, (sentence, tokens) in zip(candidates, parses, strict=True):
        occurrences_by_pair: dict[object, list[tuple[int, int, int, int, int, str, str]]] = defaultdict(list)
        ordered = sorted(zip(tokens, candidate.mentions, strict=True))
        for (first, i), (second, j) in combinations(ordered, 2):
            for a in mentions[i].genes:
                for b in mentions[j].genes:
                    occurrence = second - first, first, second, i, j, a, b
                    if document.sentences is not None:
                        occurrences_by_pair[min(i, j), max(i, j)].append(occurrence)
                    elif (
                        _normalize_gene(orthologs.get(a, a)) != _normalize_gene(orthologs.get(b, b))
                        and a not in mentions[j].genes
                        and b not in mentions[i].genes
                    ):
                        occurrences_by_pair[min(a, b), max(a, b)].append(occurrence)
        for key, occurrences in occurrences_by_pair.items():
            (_, first, second, i, j, a, b), *others = sorted(occurrences)
            x, y = sorted((_normalize_gene(a), _normalize_gene(b)))
            rarer, commoner = sorted((mention_counts[x], mention_counts[y]))
            offset = candidate.span[0]
            context = Context(
                position=0 if offset < title_end else 1 + 10 * offset // len(document.text),
                together=cooccurrences[x, y],
                in_title=(x in title_genes) + (y in title_genes),
                rarer=rarer,
                commoner=commoner,
                rank=sum(count > rarer for count in mention_counts.values()),
                genes=len(mention_counts),
                topic=topic,
            )
            names = [" ".join(document.text[slice(*span)] for span in mentions[k].spans) for k in (i, j)]
            graph = PairGraph(
                sentence,
                first,
                second,
                context,
                (names[0], names[1]),
                tuple(o[1:3] for o in others[:MAX_OTHER_OCCURRENCES]),
            )
            taxa = mentions[i].taxon, mentions[j].taxon
            article = document.article or document.id
            yield Pair(
                document.id,
                article,
                offset,
                (a, b),
                taxa,
                graph,
                key in gold if basis else None,
                basis,
                (),
                *typed_labels.get(key, ("", "")),
            )
