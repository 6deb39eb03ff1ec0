import pytest

from bioinfuse.shared.runtime import gc_barrier, results
from bioinfuse.shared.runtime.artifacts import ArtifactRepository, Origin
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import open_store


@pytest.fixture
def store(tmp_path):
    return open_store(Settings(home=tmp_path / "home"))


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "out" / "inner").mkdir(parents=True)
    (tmp_path / "out" / "inner" / "weights").write_text("first")
    return tmp_path / "out"


@pytest.mark.parametrize("damaged", ["blobs", "artifacts", "results"])
def test_a_damaged_result_is_not_done(store, directory, damaged):
    artifacts = ArtifactRepository(store)
    outputs = results.save_result(
        artifacts, "k", directory, Origin(step="s", parameters={}, inputs={}, versions={})
    )
    assert results.find_result(artifacts, "k") == outputs
    store.write(next(store.list_entries(damaged)).key, b"{")
    assert results.find_result(artifacts, "k") is None


def test_only_the_newest_checkpoint_is_kept(store, directory, tmp_path):
    assert results.load_checkpoint(store, "k", tmp_path / "back") is None
    results.save_checkpoint(store, "k", directory)
    (directory / "inner" / "weights").write_text("second")
    results.save_checkpoint(store, "k", directory)
    assert (
        results.load_checkpoint(store, "k", tmp_path / "back") / "inner" / "weights"
    ).read_text() == "second"
    assert len(list(store.list_entries("checkpoints"))) == 2


def test_a_corrupt_checkpoint_is_no_checkpoint(store, directory, tmp_path):
    results.save_checkpoint(store, "k", directory)
    store.write(next(store.list_entries("checkpoints")).key, b"wrong")
    assert results.load_checkpoint(store, "k", tmp_path / "back") is None


def test_a_write_that_a_collection_overlapped_is_repeated(store):
    calls = []

    def write():
        store.write("blobs/a", b"x")
        if not calls:  # a whole collection passes between the write and the second look
            store.delete("blobs/a")
            store.write("gc/last", b"1")
        calls.append(1)

    gc_barrier.write_with_gc_retry(store, write)
    assert (len(calls), store.read("blobs/a")) == (2, b"x")
