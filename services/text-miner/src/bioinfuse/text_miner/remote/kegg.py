"""Fetch KEGG's human pathways. KEGG allows this for academic use only."""

import re
from collections.abc import Callable
from pathlib import Path

from bioinfuse.text_miner.remote.client import MalformedResponseError, RemoteSettings, ServiceClient

# Maps 05000 to 05999 are diseases, and so are the endocrine and metabolic ones and those on drug resistance.
DISEASES = re.compile(r"hsa(05\d{3}|0493\d|049[45]0|0152[1-4])")


def fetch_disease_pathways(directory: Path, on_progress: Callable[[float], None]) -> list[str]:
    """Save each pathway's KGML in `directory`, skipping existing files. Return the ids without KGML."""
    directory.mkdir(exist_ok=True)
    missing = []
    with ServiceClient(
        "KEGG", RemoteSettings().kegg_url, 3, retry_statuses=(403,)
    ) as service:  # its rate limit
        ids = service.get("list/pathway/hsa", _parse_disease_ids) or []
        for count, id in enumerate(ids, 1):
            path = directory / f"{id}.xml"
            if not path.exists():  # one id per request: KEGG silently ignores further ids
                if kgml := service.get(
                    f"get/{id}/kgml", _validate_kgml, lambda response: response.status_code == 404
                ):
                    path.write_bytes(kgml)
                else:
                    missing.append(id)
            on_progress(count / len(ids))
    return missing


def _parse_disease_ids(body: bytes) -> list[str]:
    ids = re.findall(r"^(?:path:)?(hsa\d{5})\t", body.decode(errors="replace"), re.M)
    if diseases := sorted(filter(DISEASES.fullmatch, ids)):
        return diseases
    raise MalformedResponseError("the list of pathways contains no disease")


def _validate_kgml(body: bytes) -> bytes:
    if not body.rstrip().endswith(b"</pathway>"):
        raise MalformedResponseError("the KGML is truncated")
    return body
