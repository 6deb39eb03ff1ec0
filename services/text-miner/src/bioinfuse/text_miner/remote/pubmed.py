"""Search PubMed through E-utilities, and fetch the hits' annotated abstracts from PubTator3."""

import gzip
import json
import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import httpx
from lxml import etree

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.xml_records import SAFE_PARSER_OPTIONS
from bioinfuse.text_miner.remote.client import MalformedResponseError, RemoteSettings, ServiceClient

MAX_IDS_PER_SEARCH = 9999  # E-utilities' limit, regardless of paging
IDS_PER_REQUEST = 100
FIRST_DAY = date(1750, 1, 1)
_DROPPED_TERMS = (
    "ErrorList/*/text() | WarningList/QuotedPhraseNotFound/text() | WarningList/PhraseIgnored/text()"
)
_ABSENT_TEXT = re.compile(
    r"could not retrieve publications|no (?:publications?|documents?) |publications? not found", re.I
)


def search_pmids(
    query: str, max_articles: int, on_translation: Callable[[str], None] = lambda text: None
) -> list[str]:
    """Return every hit's PMID. A search above MAX_IDS_PER_SEARCH is bisected by entry date.
    `on_translation` receives the query as PubMed ran it.
    """
    settings = RemoteSettings()
    key = {"api_key": settings.ncbi_api_key.get_secret_value()} if settings.ncbi_api_key else {}
    with ServiceClient("E-utilities", settings.eutils_url, 10 if key else 3) as service:
        translations: list[str] = []

        def request_page(**extra: Any) -> tuple[int, list[str]]:
            options = {
                "db": "pubmed",
                "term": query,
                "retmax": MAX_IDS_PER_SEARCH,
                "tool": "bioinfuse",
                **({"email": settings.ncbi_email} if settings.ncbi_email else {}),
                **key,
                **extra,
            }
            return service.get(
                "esearch.fcgi", lambda body: _parse_search_result(body, translations), **options
            ) or (0, [])

        def fetch_pages(count: int, ids: list[str], **dates: str) -> list[str]:
            while len(ids) < count and (
                extra := request_page(retstart=len(ids), retmax=count - len(ids), **dates)[1]
            ):
                ids += extra
            return ids

        def search_date_range(first: date, last: date) -> list[str]:
            dates = {"datetype": "edat", "mindate": f"{first:%Y/%m/%d}", "maxdate": f"{last:%Y/%m/%d}"}
            count, ids = request_page(**dates)
            if count <= MAX_IDS_PER_SEARCH:
                return fetch_pages(count, ids, **dates)
            if first == last:
                raise InputError(
                    f"The query has over {MAX_IDS_PER_SEARCH:,} hits entered on {first}. Narrow it."
                )
            middle = first + (last - first) // 2
            return search_date_range(first, middle) + search_date_range(middle + timedelta(1), last)

        total, ids = request_page()
        on_translation(translations[0])
        if not total:
            raise InputError("PubMed finds nothing for the query. Try it on PubMed's own site.")
        if total > max_articles:
            raise InputError(
                f"PubMed finds {total:,} articles, more than max_articles ({max_articles:,}). "
                "Narrow the query, or raise max_articles."
            )
        pmids = set(
            fetch_pages(total, ids)
            if total <= MAX_IDS_PER_SEARCH
            else search_date_range(FIRST_DAY, date.today() + timedelta(2))
        )
    if len(pmids) < 0.99 * total:
        raise InputError(
            f"PubMed counted {total:,} hits, but listed only {len(pmids):,}. Retry the job later."
        )
    return sorted(pmids, key=int)


def _parse_search_result(body: bytes, translations: list[str]) -> tuple[int, list[str]]:
    try:
        response = etree.fromstring(body, etree.XMLParser(**SAFE_PARSER_OPTIONS))
        if error := response.findtext("ERROR"):
            raise MalformedResponseError(error[:200])
        count, ids = (
            int(response.findtext("Count")),
            [str(int(id.text)) for id in response.iterfind("IdList/Id")],
        )
    except etree.XMLSyntaxError, TypeError, ValueError:
        raise MalformedResponseError("the response is not a search result") from None
    translations.append(response.findtext("QueryTranslation") or "")
    if count and (dropped := response.xpath(_DROPPED_TERMS)):
        raise InputError(
            f"PubMed did not find or ignored {', '.join(map(repr, map(str, dropped)))} in the query, and "
            "searched for "
            f"{translations[-1]!r} instead. Correct or remove those terms."
        )
    return count, ids


def _is_absent(response: httpx.Response) -> bool:
    """PubTator3 answers 400 both for unknown ids and during an outage, and only its text tells them apart."""
    return response.status_code in (400, 404) and bool(_ABSENT_TEXT.search(response.text[:500]))


def fetch_annotations(
    pmids: Sequence[str], directory: Path, on_progress: Callable[[float], None]
) -> list[str]:
    """Save the documents in `directory`, one file per request. Return the PMIDs that PubTator3 lacks.

    Existing files are reused, so a download resumes. Ids missing from a response are requested once more.
    """
    directory.mkdir(exist_ok=True)
    missing = []
    with ServiceClient("PubTator3", RemoteSettings().pubtator_url, 3, retry_statuses=(400,)) as service:
        for start in range(0, len(pmids), IDS_PER_REQUEST):
            batch, path = pmids[start : start + IDS_PER_REQUEST], directory / f"pubtator-{start:08}.json.gz"
            by_pmid = _index_by_pmid(gzip.decompress(path.read_bytes())) if path.exists() else {}
            if not path.exists():
                for _ in range(2):
                    if ids := ",".join(id for id in batch if id not in by_pmid):
                        by_pmid |= (
                            service.get("publications/export/biocjson", _index_by_pmid, _is_absent, pmids=ids)
                            or {}
                        )
                if documents := [by_pmid[id] for id in batch if id in by_pmid]:
                    path.write_bytes(gzip.compress(json.dumps({"PubTator3": documents}).encode(), 3, mtime=0))
            missing += [id for id in batch if id not in by_pmid]
            on_progress((start + len(batch)) / len(pmids))
    return missing


def _index_by_pmid(body: bytes) -> dict[str, Any]:
    try:
        return {
            str(document.get("pmid") or document["id"]): document
            for document in json.loads(body)["PubTator3"]
        }
    except ValueError, LookupError, TypeError, AttributeError:
        raise MalformedResponseError("the response is not BioC JSON") from None
