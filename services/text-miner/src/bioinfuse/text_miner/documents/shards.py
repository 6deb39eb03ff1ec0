"""Split documents into consecutive shards whose boundaries depend on content, not on position.

Documents that are added in one run, anywhere in the input, then change only the shards that they fall in.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryFile
from zlib import crc32

from bioinfuse.text_miner.documents.collection import deserialize_document, serialize_document
from bioinfuse.text_miner.documents.document import Document

MIN_SHARD_FRACTION = 0.6  # of the mean shard size


def select_boundaries(hashes: Sequence[int], shard_count: int) -> list[int]:
    """Return `shard_count + 1` offsets: the documents with the lowest hashes that are not too close
    together.
    """
    boundaries, distance = [0, len(hashes)], max(1, MIN_SHARD_FRACTION * len(hashes) / shard_count)
    for offset in sorted(range(1, len(hashes)), key=hashes.__getitem__):
        if len(boundaries) > shard_count:
            break
        index = bisect_left(boundaries, offset)
        if min(offset - boundaries[index - 1], boundaries[index] - offset) >= distance:
            insort(boundaries, offset)
    return boundaries + [len(hashes)] * (shard_count + 1 - len(boundaries))


def write_shards(documents: Iterable[Document], paths: Sequence[Path]) -> None:
    with TemporaryFile("w+", encoding="utf-8") as spool:
        hashes = []
        for document in documents:
            hashes.append(crc32(document.text.encode()))
            spool.write(serialize_document(document))
        spool.seek(0)
        for path, (start, end) in zip(paths, pairwise(select_boundaries(hashes, len(paths))), strict=True):
            with path.open("w", encoding="utf-8") as shard:
                shard.writelines(islice(spool, end - start))


def read_shard(path: Path, on_progress: Callable[[float], None]) -> Iterator[Document]:
    bytes_read, size = 0, path.stat().st_size
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            yield deserialize_document(line)
            bytes_read += len(line)
            on_progress(bytes_read / size)
