"""The input layer beside bare pyarrow, on generated files. Each side runs in a fresh process.

`python -m benchmarks.readers table edges` runs only the named cases. Imports are not timed.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from benchmarks.harness import Table, get_peak_memory_mb, measure, run_json
from bioinfuse.embedder.readers import read_edges
from bioinfuse.shared.io.tables import read_table
from bioinfuse.text_miner.knowledge import read_knowledge

ROW_COUNT = 1_000_000
READERS = {"table": read_table, "edges": read_edges, "knowledge": lambda path: read_knowledge([path])}


def read_and_encode(path: Path) -> pa.ChunkedArray:
    """The least that a graph needs: each endpoint's index among the distinct names."""
    table = arrow_csv.read_csv(path)
    return pc.dictionary_encode(pa.chunked_array(table[0].chunks + table[1].chunks))


PEERS = {"pyarrow": arrow_csv.read_csv, "pyarrow+encode": read_and_encode}


def generate_names(prefix: str, distinct_count: int, rng: np.random.Generator) -> pa.Array:
    numbers = pa.array(rng.integers(distinct_count, size=ROW_COUNT)).cast(pa.string())
    return pc.binary_join_element_wise(prefix, numbers, "")


def generate_rows(case: str, rng: np.random.Generator) -> pa.Table:
    if case == "table":
        numbers = {f"lab{index}": rng.normal(50, 10, ROW_COUNT).round(2) for index in range(6)}
        categories = {f"group{index}": generate_names("level", 5, rng) for index in range(3)}
        return pa.table({"id": generate_names("P", ROW_COUNT, rng), **numbers, **categories})
    source, target = ("source", "target") if case == "edges" else ("gene_a", "gene_b")
    endpoints = {name: generate_names("GENE", 20_000, rng) for name in (source, target)}
    return pa.table({**endpoints, "score": rng.uniform(0.1, 1, ROW_COUNT).round(3)})


def write_file(path: Path, case: str, scale: int) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for part in range(scale):
            rows = generate_rows(case, rng)
            if not part:
                file.write(f"{','.join(rows.column_names)}\n".encode())
            arrow_csv.write_csv(
                rows, file, arrow_csv.WriteOptions(include_header=False, quoting_style="none")
            )


def time_reader(case: str, path: Path, repeats: int) -> None:
    pa.array([""])  # pyarrow imports pandas on first use
    read = (READERS | PEERS)[case]
    seconds = measure(lambda: bool(read(path)), repeats).cpu
    print(json.dumps({"cpu": seconds, "peak_mb": get_peak_memory_mb()}))


def main() -> None:
    table = Table("Reading a million rows: CPU seconds on one thread")
    for case in sys.argv[1:] or READERS:
        with tempfile.TemporaryDirectory() as directory:
            path, command = (
                Path(directory, "rows.csv"),
                (sys.executable, "-m", "benchmarks.readers", "--time"),
            )
            write_file(path, case, 1)
            ours = run_json(*command, case, path, 5)
            for peer in ["pyarrow"] if case == "table" else PEERS:
                peer_seconds = run_json(*command, peer, path, 5)["cpu"]
                table.compare(case, peer, ours["cpu"], peer_seconds, peak_mb=ours["peak_mb"])
            write_file(path, case, 10)
            large = run_json(*command, case, path, 1)
            table.note(
                f"{case} ×10",
                ours_s=large["cpu"],
                peak_mb=large["peak_mb"],
                file_mb=path.stat().st_size / 1e6,
            )
    table.show()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--time"]:
        time_reader(sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
    else:
        main()
