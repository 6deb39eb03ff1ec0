"""Reads GA4GH phenopackets (schema versions 1 and 2) as a patient table."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import get_uncompressed_name, read_text
from bioinfuse.shared.io.formats import read_head
from bioinfuse.shared.io.tables import Table

FORMAT = "GA4GH phenopackets"
DIAGNOSIS_COLUMNS = ("diagnosis", "diagnosis_label", "gene")
MAX_FILE_BYTES = 2**30
_SIGNATURE = re.compile(
    rb'\s*[\[{].*"(phenotypic(Features|_features)"\s*:\s*\[\s*\{|phenopacketSchemaVersion)', re.S
)
_DURATION = re.compile(r"P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T.*)?")


def has_phenopackets(path: Path) -> bool:
    return path.is_dir() or bool(_SIGNATURE.match(read_head(path)))


def read_phenopackets(paths: Sequence[Path], max_rows: int | None = None) -> Table:
    """Read JSON files, or directories of them. A file may hold a phenopacket, a cohort or a family."""
    files = [
        f for path in paths for f in (sorted(path.rglob("[!.]*")) if path.is_dir() else [path]) if f.is_file()
    ]
    source = paths[0].name + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
    json_files = [f for f in files if f in paths or get_uncompressed_name(f).suffix in (".json", ".jsonl")]
    rows = list(islice((row for file in json_files for row in _read_file(file)), max_rows))
    if not rows:
        raise InputError(f"{source}: found no phenopacket. Give one table, or a directory of JSON files.")
    return Table(
        source=source,
        format=FORMAT,
        header=list(rows[0]),
        skipped=Counter({"file that is not JSON": len(files) - len(json_files)}),
        columns=[pa.array([row[name] for row in rows], pa.string()) for name in rows[0]],
        row_numbers=np.arange(1, len(rows) + 1),
    )


def _read_file(path: Path) -> list[dict[str, str]]:
    text = read_text(path, MAX_FILE_BYTES)
    documents = text.splitlines() if get_uncompressed_name(path).suffix == ".jsonl" else [text]
    try:
        values = [
            json.loads(document, object_hook=_convert_keys) for document in documents if document.strip()
        ]
        return [_convert_packet(packet, path.stem) for packet in _iterate_packets(values)]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name}: not valid JSON ({error}). Correct it, or remove the file.") from None
    except AttributeError, LookupError, TypeError:
        raise InputError(f"{path.name}: not a phenopacket, a cohort or a family. Remove the file.") from None


def _convert_keys(value: dict[str, Any]) -> dict[str, Any]:
    """Protocol Buffers' JSON has keys in either camelCase or snake_case."""
    return {key.replace("_", "").lower(): item for key, item in value.items()}


def _iterate_packets(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _iterate_packets(item)
    elif "members" in value:
        yield from value["members"]
    elif "proband" in value:
        yield from (
            packet | {"family": value["id"]} for packet in [value["proband"], *value.get("relatives", [])]
        )
    elif value.keys() & {"subject", "phenotypicfeatures"}:
        yield value
    else:
        raise LookupError


def _is_excluded(item: dict[str, Any]) -> bool:
    return bool(item.get("excluded") or item.get("negated"))


def _convert_packet(packet: dict[str, Any], default_id: str) -> dict[str, str]:
    subject, features = packet.get("subject", {}), packet.get("phenotypicfeatures", [])
    diagnoses = [item["diagnosis"] for item in packet.get("interpretations", []) if "diagnosis" in item]
    diseases = [diagnosis["disease"] for diagnosis in diagnoses if "disease" in diagnosis]
    diseases = diseases or [item["term"] for item in packet.get("diseases", []) if not _is_excluded(item)]
    labels = dict(sorted((disease["id"], disease.get("label", "")) for disease in diseases))
    genes = [
        item.get("gene")
        or item.get("variantinterpretation", {}).get("variationdescriptor", {}).get("genecontext", {})
        for diagnosis in diagnoses
        for item in diagnosis.get("genomicinterpretations", [])
    ]
    references = packet.get("metadata", {}).get("externalreferences", [])
    age = subject.get("timeatlastencounter", {}).get("age", {}).get("iso8601duration", "")
    sex = str(subject.get("sex", ""))
    return {
        "patient_id": str(packet.get("id") or subject.get("id") or default_id),
        "publication": str(references[0].get("id", "")) if references else "",
        "family": str(packet.get("family", "")),
        "sex": "" if sex == "UNKNOWN_SEX" else sex,
        "age": _convert_to_years(age or subject.get("ageatcollection", {}).get("age", "")),
        "phenotypes": ";".join(item["type"]["id"] for item in features if not _is_excluded(item)),
        "excluded_phenotypes": ";".join(item["type"]["id"] for item in features if _is_excluded(item)),
        "diagnosis": " + ".join(labels),
        "diagnosis_label": " + ".join(labels.values()),
        "gene": " + ".join(
            sorted({gene["symbol"] for gene in [*genes, *packet.get("genes", [])] if "symbol" in gene})
        ),
    }


def _convert_to_years(duration: str) -> str:
    if not (match := _DURATION.fullmatch(duration)):
        return ""
    years, months, weeks, days = map(int, match.groups("0"))
    return f"{years + months / 12 + (7 * weeks + days) / 365.25:.2f}"
