import os
import subprocess
import sys

import pytest

from bioinfuse.shared.errors import InputError, UserFacingError
from bioinfuse.text_miner.kernels.grakel_adapter import compute_grakel_gram
from bioinfuse.text_miner.parsing import scispacy_loader

# The first lookup fails as if scispaCy were absent; later ones search the cache directory first.
WITHOUT_SCISPACY = """
import sys
from bioinfuse.text_miner.parsing import scispacy_loader
scispacy_loader.find_spec = lambda name: None
class SearchPath(list):
    def append(self, directory):
        self.insert(0, directory)
sys.path = SearchPath(sys.path)
for name in ("custom_tokenizer", "custom_sentence_segmenter", "abbreviation"):
    print(scispacy_loader.import_scispacy(name).__file__)
"""


def test_missing_scispacy_is_downloaded_into_the_cache(tmp_path):
    environment = os.environ | {"BIOINFUSE_CACHE": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_SCISPACY], env=environment, text=True)
    assert [path.startswith(str(tmp_path / "wheels")) for path in output.splitlines()] == [True] * 3


def test_wheel_with_another_hash_is_rejected(tmp_path, monkeypatch):
    (tmp_path / "scispacy-0.6.2-py3-none-any.whl").write_bytes(b"other content")
    monkeypatch.setenv("BIOINFUSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(UserFacingError, match=r"(?i)hash.*pip install --no-deps"):
        scispacy_loader.fetch_wheel()
    assert not (tmp_path / "cache/wheels/scispacy-0.6.2").exists()


def test_grakel_kernel_without_grakel_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "grakel.kernels", None)
    with pytest.raises(InputError, match=r"pip install .*grakel"):
        compute_grakel_gram("ShortestPath", [])
