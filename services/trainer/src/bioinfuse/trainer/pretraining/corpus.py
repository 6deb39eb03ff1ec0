"""Corpus readers for tables of sentences, such as Onto2Sen's, and for text with one sentence per line."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from bioinfuse.shared.contracts.read_summary import ReadSummary, report_read
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import get_uncompressed_name, open_text
from bioinfuse.shared.io.formats import detect_format, read_head
from bioinfuse.shared.io.ontology import detect_syntax
from bioinfuse.shared.io.tables import Role, TableStream, open_table
from bioinfuse.trainer.pretraining.sentences import Sentence

MAX_CORPUS_BYTES = 2**40
_KIND_BY_PHRASE = {" is defined as ": "definition", " has synonym ": "synonym", " is a ": "is_a"}
_TEMPLATE = re.compile("|".join(_KIND_BY_PHRASE))
_ROLES = {
    "sentence": Role(("sentence", "text", "passage"), required=True),
    **{name: Role((name,)) for name in ("kind", "subject", "object", "source", "term", "references")},
}


class CorpusFiles:
    """Streams the sentences of `paths` on each iteration. Only the first reports the files as read."""

    def __init__(
        self, paths: Iterable[Path], generated: Iterable[Path] = (), max_rows: int | None = None
    ) -> None:
        """`generated` files are outputs of the same job, and are not reported. `max_rows` applies per
        file.
        """
        self._unreported = set(paths := list(paths))
        self._paths, self._max_rows = [*generated, *paths], max_rows

    def __iter__(self) -> Iterator[Sentence]:
        for path in self._paths:
            yield from _read_file(path, self._max_rows, should_report=path in self._unreported)
            self._unreported.discard(path)


def read_corpus(paths: Iterable[Path], max_rows: int | None = None) -> list[Sentence]:
    return list(CorpusFiles(paths, max_rows=max_rows))


def _read_file(path: Path, max_rows: int | None, *, should_report: bool) -> Iterator[Sentence]:
    file_format, table = detect_format(path), None
    if syntax := detect_syntax(path):
        raise InputError(
            f"{path.name}: is an ontology ({syntax}), not sentences. Run onto2sen on it, and give its output."
        )
    if file_format != "text" or _is_delimited(path):
        sentences = _read_table_sentences(path, table := open_table(path, _ROLES, max_rows=max_rows))
    elif re.search(rb"[\x00-\x08]", read_head(path)):
        raise InputError(
            f"{path.name}: is binary or UTF-16, not UTF-8 text. Save it with one sentence per line."
        )
    else:
        sentences = islice(_read_text_sentences(path), max_rows)
    count = 0
    for sentence in sentences:
        count += 1
        yield sentence
    if not count:
        raise InputError(f"{path.name}: contains no sentences.")
    if should_report and table is not None:
        table.report(count)
    elif should_report:
        report_read(ReadSummary(file=path.name, format="text, a sentence per line", rows=count))


def _is_delimited(path: Path) -> bool:
    """Prose has commas too, so without a table's suffix every line needs tabs, or a comma without a space."""
    if get_uncompressed_name(path).suffix in (".csv", ".tsv", ".tab"):
        return True
    lines = [line for line in read_head(path).splitlines()[:50] if line.strip()]
    return len(lines) > 2 and any(
        len(counts := {len(re.findall(separator, line.strip())) for line in lines}) == 1 and counts != {0}
        for separator in (rb"\t", rb"^[\w\"]+[,;|](?! )")
    )


def _read_table_sentences(path: Path, table: TableStream) -> Iterator[Sentence]:
    for batch in table:
        rows = zip(*(batch.get_text(role).to_pylist() for role in _ROLES), strict=True)
        for text, kind, subject, phrase, source, term, references in rows:
            if text:
                yield Sentence(
                    text, kind, subject, phrase, references or f"{source or path.name} {term}".strip()
                )
            else:
                table.skipped["without a sentence"] += 1


def _read_text_sentences(path: Path) -> Iterator[Sentence]:
    """Recover `kind`, `subject` and `object` from sentences that match one of the paper's templates."""
    with open_text(path, MAX_CORPUS_BYTES) as lines:
        for text in filter(None, map(str.strip, lines)):
            if match := _TEMPLATE.search(text):
                yield Sentence(
                    text, _KIND_BY_PHRASE[match[0]], text[: match.start()], text[match.end() :], path.name
                )
            else:
                yield Sentence(text, source=path.name)
