"""The training corpora of `builtin:ggi`, without any article of the test file."""

import csv
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from bioinfuse.shared.io.files import open_text
from bioinfuse.text_miner.documents import Document, Mention, collect
from bioinfuse.text_miner.documents.document import GoldRelation

RELATION_FILE, TEST_FILE = "bioredirect/train_dev.pubtator", "bioredirect/test.pubtator"
MENTION_FILES = [
    f"abstracts/{name}_{part}.PubTator" for name in ("NLMgene", "GNormPlus") for part in ("Train", "Test")
]
SIGN_FILE, GENE_FILE = "typed/extri2_mode.tsv.gz", "Homo_sapiens.gene_info.gz"
_EXTRI_TYPES = {"ACTIVATION": "activates", "REPRESSION": "inhibits", "UNDEFINED": "associated"}


def list_article_keys(document: Document) -> set[str]:
    """Return the id and the title's letters, because some collections renumber their articles."""
    return {
        document.id.partition("#")[0],
        re.sub(r"[^a-z]", "", document.text.partition("\n")[0].lower())[:60],
    }


class Sources:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    @cached_property
    def _test_keys(self) -> set[str]:
        return {*list_article_keys(document) for document in collect([self.directory / TEST_FILE])}

    def _read_files(self, *paths: Path) -> list[Document]:
        return [
            document for document in collect(paths) if self._test_keys.isdisjoint(list_article_keys(document))
        ]

    def read_relations(self) -> list[Document]:
        return self._read_files(self.directory / RELATION_FILE)

    def read_mentions(self) -> list[Document]:
        """Return one annotated copy of each article, preferring BioRED's."""
        documents = self._read_files(*(self.directory / name for name in (RELATION_FILE, *MENTION_FILES)))
        return [document for document in documents if "#" not in document.id]

    def read_other_relations(self) -> list[Document]:
        """Return BioRED with its chemicals and diseases annotated as genes."""
        text = (self.directory / RELATION_FILE).read_text(encoding="utf-8")
        with TemporaryDirectory() as directory:
            path = Path(directory, "entities.pubtator")
            path.write_text(
                re.sub(r"\t(ChemicalEntity|DiseaseOrPhenotypicFeature)\t", "\tGene\t", text), "utf-8"
            )
            return self._read_files(path)

    def iter_signed_sentences(self) -> Iterator[Document]:
        """Yield ExTRI2's sentences, each with a transcription factor and its target."""
        with open_text(self.directory / SIGN_FILE) as stream:
            for index, row in enumerate(csv.DictReader(stream, delimiter="\t")):
                pmid = row["#TRI ID"].partition(":")[0]
                text, mentions = "", []
                parts = iter(re.split(r"<(TF|TG)>(.+?)</\1>", row["texts"]))
                for part in parts:
                    text += part
                    if role := next(parts, ""):
                        name = next(parts)
                        mentions.append(Mention(((len(text), len(text) + len(name)),), (role,)))
                        text += name
                if len(mentions) == 2 and pmid not in self._test_keys:
                    yield Document(
                        f"{pmid}:{index}",
                        text,
                        tuple(mentions),
                        (("TF", "TG"),),
                        article=pmid,
                        typed_relations=(GoldRelation("TF", "TG", _EXTRI_TYPES[row["Type"]], "TF"),),
                    )
