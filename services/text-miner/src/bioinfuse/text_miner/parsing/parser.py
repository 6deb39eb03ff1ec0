"""Sentences, tokens and dependency trees, by scispaCy's splitter and tokenizer and a spaCy parser."""

import re
import sys
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.metadata import entry_points
from itertools import pairwise
from pathlib import Path
from typing import Any

lazy import spacy
lazy from pysbd.lang.english import English  # type: ignore[import-untyped]
lazy from spacy.language import Language
lazy from spacy.tokens import Doc

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.runtime.conda import fetch_data
from bioinfuse.text_miner.corpus.pairs import GENE, Sentence
from bioinfuse.text_miner.documents.document import Span
from bioinfuse.text_miner.parsing.masking import MaskedSentence, mask_sentence
from bioinfuse.text_miner.parsing.scispacy_loader import import_pysbd, import_scispacy

DOWNLOADABLE_PARSERS = {"en_core_web_sm": "3.8.0", "en_core_web_md": "3.8.0", "en_core_web_lg": "3.8.0"}
EXCLUDED_COMPONENTS = ["ner", "senter"]
MAX_SPLITTER_CHARACTERS = 5000  # the splitter's time is quadratic in its input
_UNAMBIGUOUS_BOUNDARY = re.compile(r"(?:(?<![\w.])(\w{3,})|\w[\w%]\)|[A-Za-z]-\d+)\. (?=[A-Z][\w ])")
# "kinase A. TP53" ends a sentence, which the splitter takes for an initial as in "by J. Smith".
_CAPITAL_BOUNDARY = re.compile(
    r"\b(?!(?:and|with|from)\b)[a-z][a-z-]{3,} [A-Z]\. "
    r"(?=[A-Z][a-z]*[A-Z\d]|[a-z]\d|(?:The|Th[ie]se?|We|In|It|Here|However|Our|An?|To|Both|\w+(?:ly|ing|ion))\b)"
)
_UNMATCHED_CLOSER = re.compile(r'[^()\[\]]*[)\]]|[^"]*"[^\w]')  # the period is inside brackets or quotes
_POSSIBLE_BOUNDARY = re.compile(r"[.!?]\S*\s+\S")

type AnnotatedSentence = tuple[str, Sequence[Sequence[Span]]]  # a sentence, and each mention's spans


@cache
def load_parser(name: str) -> Parser:
    """Load an installed spaCy pipeline, or one of DOWNLOADABLE_PARSERS. `name` is never treated as a path."""

    import_pysbd()
    installed = entry_points(group="spacy_models")
    if name in installed.names:
        package = installed[name].load()
        overrides = _build_boolean_overrides(Path(package.__file__).parent)
        return Parser(package.load(exclude=EXCLUDED_COMPONENTS, config=overrides))
    if name not in DOWNLOADABLE_PARSERS:
        raise InputError(
            f'The parser "{name}" is not installed where the text-miner runs. Install that spaCy pipeline '
            f"there, or choose one of: {', '.join(sorted(installed.names | DOWNLOADABLE_PARSERS.keys()))}."
        )
    package = fetch_data(f"spacy-model-{name}", DOWNLOADABLE_PARSERS[name])
    return Parser(
        spacy.load(
            Path(package, "site-packages", name, f"{name}-{DOWNLOADABLE_PARSERS[name]}"),
            exclude=EXCLUDED_COMPONENTS,
        )
    )


def _build_boolean_overrides(package_directory: Path) -> dict[str, bool]:
    """Return overrides for the booleans that scispaCy's 0.5 models store as strings, which spaCy rejects."""

    def iter_overrides(section: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, bool]]:
        for key, value in section.items():
            if isinstance(value, Mapping):
                yield from iter_overrides(value, f"{prefix}.{key}")
            elif isinstance(value, str) and value.strip('"') in ("True", "False"):
                yield f"{prefix}.{key}", "True" in value

    configs = (spacy.util.load_config(path) for path in package_directory.glob("*/config.cfg"))
    return dict(item for config in configs for item in iter_overrides(config["components"], "components"))


class Parser:
    def __init__(self, nlp: Language) -> None:
        self._segment_sentences = import_scispacy("custom_sentence_segmenter").pysbd_sentencizer
        self.name = f"{nlp.meta['lang']}_{nlp.meta['name']}"
        self.version: str = nlp.meta["version"]
        if "parser" not in nlp.pipe_names:
            raise InputError(f'The spaCy pipeline "{self.name}" has no dependency parser. Choose another.')
        self.nlp = nlp
        self._lookup_string: Any = lru_cache(maxsize=2**16)(nlp.vocab.strings.__getitem__)
        self._abbreviations = {
            *English.Abbreviation.ABBREVIATIONS,
            *(word[:-1].lower() for word in import_scispacy("consts").ABBREVIATIONS),
        }
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # from scispaCy's regexes
            nlp.tokenizer = import_scispacy("custom_tokenizer").combined_rule_tokenizer(nlp)

    def split_sentences(self, text: str, passage: Span, mentions: Sequence[Span]) -> list[Span]:
        """Return the sentence spans of `passage` in `text`. No boundary falls inside one of `mentions`.

        The splitter is slower than the parser, so it is skipped for unambiguous periods and for segments with
        fewer than two mentions.
        """

        boundaries = [
            stop.end()
            for stop in _UNAMBIGUOUS_BOUNDARY.finditer(text, *passage)
            if (stop[1] or "").lower() not in self._abbreviations
            and not _UNMATCHED_CLOSER.match(text, stop.end(), passage[1])
        ]
        mention_starts = sorted(start for start, _ in mentions)
        boundaries += [stop.end() for stop in _CAPITAL_BOUNDARY.finditer(text, *passage)]
        boundaries += [  # a period after a mention that ends in a capital, or between a capital and a mention
            offset
            for start, end in mentions
            for offset in (start, end + 2)
            if passage[0] + 4 <= offset < passage[1]
            and re.fullmatch(r"[ -][A-Z]\. [A-Z]", text[offset - 4 : offset + 1])
        ]
        starts = sorted({passage[0], *boundaries})
        for begin, end in pairwise([*starts, passage[1]]):
            mention_count = bisect_left(mention_starts, end) - bisect_left(mention_starts, begin)
            if mention_count > 1 and _POSSIBLE_BOUNDARY.search(text, begin, end):
                while begin < end:
                    stop = min(end, begin + MAX_SPLITTER_CHARACTERS)
                    doc = self._segment_sentences(self.nlp.tokenizer(text[begin:stop]))
                    sentence_starts = [begin + sentence.start_char for sentence in doc.sents][1:]
                    starts += sentence_starts
                    begin = sentence_starts[-1] if sentence_starts and stop < end else stop
        starts = sorted(start for start in starts if not any(a < start < b for a, b in mentions))
        return [(a, a + len(text[a:b].rstrip())) for a, b in pairwise([*starts, passage[1]])]

    def parse(self, sentences: Sequence[AnnotatedSentence]) -> list[tuple[Sentence, list[int]]]:
        """Return each sentence's tree, and the representative token of each of its mentions."""

        masks = [mask_sentence(text, self.tokenize(text), mentions) for text, mentions in sentences]
        docs = (
            Doc(
                self.nlp.vocab,
                masked.words,
                masked.spaces,
                sent_starts=[not index for index in range(len(masked.words))],
            )
            for masked in masks
        )
        return [
            (_build_tree(text, masked, doc, self._lookup_string), masked.anchors)
            for (text, _), masked, doc in zip(
                sentences, masks, self.nlp.pipe(docs, batch_size=64), strict=True
            )
        ]

    def tokenize(self, text: str) -> list[Span]:
        return [
            (start, start + size)
            for start, size in self.nlp.tokenizer(text).to_array(["IDX", "LENGTH"]).tolist()
        ]


def _build_tree(text: str, masked: MaskedSentence, doc: Doc, lookup_string: Callable[[int], str]) -> Sentence:
    words = [sys.intern(text[start:end].strip().lower()) for start, end in masked.spans]
    lemmas, annotations, visible = words.copy(), dict(masked.hidden), masked.visible
    head_offsets = doc.to_array("HEAD").astype("int64").tolist()
    for index, (lemma, part, tag, dep) in enumerate(doc.to_array(["LEMMA", "POS", "TAG", "DEP"]).tolist()):
        lemmas[visible[index]] = sys.intern(lookup_string(lemma).lower()) or words[visible[index]]
        annotations[visible[index]] = (
            visible[index + head_offsets[index]],
            lookup_string(part),
            lookup_string(tag),
            lookup_string(dep),
        )
    for token in masked.genes:
        words[token] = lemmas[token] = GENE
    root, *extra_roots = (token for token in masked.visible if annotations[token][0] == token)
    for token in extra_roots:
        annotations[token] = root, annotations[token][1], annotations[token][2], "dep"
    heads, pos, tags, deps = zip(*(annotations[token] for token in range(len(words))), strict=True)
    starts, ends = zip(*masked.spans, strict=True)
    return Sentence(text, starts, ends, tuple(words), tuple(lemmas), pos, tags, deps, heads)
