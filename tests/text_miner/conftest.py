from pathlib import Path

import pytest

from bioinfuse.shared import builtin
from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.corpus.distant_supervision import label_pairs
from bioinfuse.text_miner.documents import collect
from bioinfuse.text_miner.knowledge import read_knowledge
from bioinfuse.text_miner.normalization.gene_files import read_genes
from bioinfuse.text_miner.normalization.tagger import Tagger
from bioinfuse.text_miner.parsing import load_parser


@pytest.fixture(scope="session")
def parser():
    return load_parser("en_core_web_sm")


@pytest.fixture(scope="session")
def literature(datasets):
    return datasets / "literature"


@pytest.fixture(scope="session")
def synthetic_pairs(parser):
    """The demo's labelled pairs."""

    directory = Path(builtin.__file__).parent
    genes = read_genes(directory / "made-up-genes.tsv")
    documents = map(Tagger(genes).normalize, collect([directory / "made-up-abstracts.txt"]))
    return list(
        label_pairs(
            find_pairs(documents, parser), read_knowledge([directory / "made-up-pathways.tsv"], genes)
        )
    )


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write_file
