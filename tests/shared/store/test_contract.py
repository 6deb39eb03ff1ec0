"""The store contract, tested on the filesystem store and on a real MinIO."""

import errno
import json
import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from bioinfuse.shared.errors import NotFound, StoreError, StoreUnavailable
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import FORMAT, open_store
from tests.support.fixtures import find_free_port, get_stack_settings, run_test_stack


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with run_test_stack(tmp_path_factory.mktemp("servers")) as stack:
        yield get_stack_settings(stack)


@pytest.fixture(params=["folder", "s3"])
def settings(request, tmp_path):
    if request.param == "folder":
        return Settings(home=tmp_path)
    return request.getfixturevalue("minio").model_copy(update={"s3_bucket": uuid.uuid4().hex})


@pytest.fixture
def store(settings):
    return open_store(settings)


@pytest.mark.parametrize("data", [b"", b"abc"])
def test_reads_what_was_written(store, data):
    store.write("a/b/c", b"older")
    store.write("a/b/c", data)
    assert (store.read("a/b/c"), store.get_size("a/b/c")) == (data, len(data))


def test_exactly_one_of_concurrent_creations_succeeds(store):
    values = [bytes([index]) for index in range(8)]
    with ThreadPoolExecutor(8) as executor:
        results = list(executor.map(lambda value: store.create("a/b", value), values))
    assert results == [value == store.read("a/b") for value in values]
    assert sum(results) == 1


def test_streams_a_file_larger_than_one_part(store, tmp_path):
    data = os.urandom(1024) * 17 * 1024
    (tmp_path / "large").write_bytes(data)
    store.write("a/large", tmp_path / "large")
    chunks = list(store.stream("a/large"))
    assert b"".join(chunks) == data
    assert max(map(len, chunks)) <= 2**20


def test_absent_keys(store):
    store.write("a/b/c", b"x")
    assert store.get_size("a/none") is None
    assert list(store.list_entries("none")) == []
    with pytest.raises(NotFound):
        store.read("a/none")
    store.delete("a/none")
    store.delete("a/b/c")
    assert store.get_size("a/b/c") is None
    assert list(store.list_entries("a")) == []


def test_lists_in_key_order_across_batches(store):
    keys = ["a/1.x", "a/1/2", "a/1/3/4", "a/10", "a/2"]
    for key in [*reversed(keys), "ab/outside"]:
        store.write(key, key.encode())
    assert [(entry.key, entry.size) for entry in store.list_entries("a", batch_size=2)] == [
        (key, len(key)) for key in keys
    ]
    assert [entry.key for entry in store.list_entries("a", after="a/1/2", batch_size=2)] == keys[2:]


def test_version_follows_the_content(store):
    versions = set()
    for data in (b"1", b"2", b"3"):
        store.write("a/b", data)
        versions |= {entry.version for entry in store.list_entries("a")}
    assert len(versions) == 3


def test_racing_writes_leave_one_whole_object(store):
    payloads = [bytes([number]) * 200_000 for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda data: store.write("a/raced", data), payloads))
    assert store.read("a/raced") in payloads


def test_a_later_format_is_refused(store, settings):
    store.write("format.json", json.dumps({"format": FORMAT + 1}).encode())
    with pytest.raises(StoreError, match="Upgrade bioinfuse"):
        open_store(settings)


def test_a_full_disk_is_named_and_leaves_the_old_object(tmp_path, monkeypatch):
    store = open_store(Settings(home=tmp_path))
    store.write("a/b", b"old")

    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(StoreError, match="disk is full"):
        store.write("a/b", b"new")
    assert store.read("a/b") == b"old"
    assert list(store.list_entries("partial")) == []


def test_a_key_cannot_leave_the_directory(tmp_path):
    with pytest.raises(ValueError, match="not a key"):
        open_store(Settings(home=tmp_path)).write("../outside", b"x")


def test_wrong_credentials_differ_from_an_absent_server(minio):
    with pytest.raises(StoreError, match="refused") as refusal:
        open_store(minio.model_copy(update={"s3_access_key": "someone-else"}))
    assert not isinstance(refusal.value, StoreUnavailable)
    with pytest.raises(StoreUnavailable):
        open_store(minio.model_copy(update={"s3_endpoint": f"http://127.0.0.1:{find_free_port()}"}))
