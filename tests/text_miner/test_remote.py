import json

import pytest

from bioinfuse.shared.errors import InputError, UserFacingError
from bioinfuse.text_miner.documents import collect
from bioinfuse.text_miner.knowledge import read_knowledge
from bioinfuse.text_miner.remote import client
from bioinfuse.text_miner.remote.kegg import fetch_disease_pathways
from bioinfuse.text_miner.remote.pubmed import fetch_annotations, search_pmids
from tests.text_miner.mock_services import run_mock_services
from tests.text_miner.records import build_bioc


def ignore_progress(consumed):
    pass


@pytest.fixture
def services(monkeypatch, tmp_path):
    monkeypatch.setenv("BIOINFUSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(client, "INTERVAL_MARGIN", 0.003)
    with run_mock_services(monkeypatch) as running:
        yield running


def test_search_pages_past_9999_hits(services):
    services.entry_dates = {str(id): f"{1990 + id % 30}/01/01" for id in range(1, 25_001)}
    assert search_pmids("anything", 10**6) == list(services.entry_dates)
    with pytest.raises(InputError, match="25,000 articles, more than max_articles"):
        search_pmids("anything", 1000)


def test_throttled_failed_and_truncated_responses_are_retried(services):
    services.entry_dates, services.faults = {"7": "2020/01/01"}, [429, 503, b"<eSearchResult><Count>1"]
    assert search_pmids("anything", 10) == ["7"]


def test_client_error_is_not_retried_and_omits_the_api_key(services, monkeypatch):
    monkeypatch.setenv("BIOINFUSE_NCBI_API_KEY", "secret")
    services.faults = [403]
    with pytest.raises(UserFacingError, match="403") as error:
        search_pmids("anything", 10)
    assert [query["api_key"] for *_, query in services.requests] == ["secret"]
    assert "secret" not in str(error.value)


def test_download_resumes_and_reports_missing_ids(services, tmp_path):
    pmids = [str(id) for id in range(1, 251)]
    services.documents = {id: build_bioc(id, f"Title {id} on {{A1:1}}") for id in pmids if id != "205"}
    services.faults = [None, *[500] * client.MAX_ATTEMPTS]
    with pytest.raises(UserFacingError, match="Retry"):
        fetch_annotations(pmids, tmp_path / "out", ignore_progress)
    services.requests.clear()
    services.faults = [json.dumps({"PubTator3": [services.documents["101"]]}).encode()]
    assert fetch_annotations(pmids, tmp_path / "out", ignore_progress) == ["205"]
    assert [query["pmids"][:3] for *_, query in services.requests] == ["101", "102", "201", "205"]
    assert len(list(collect(sorted((tmp_path / "out").iterdir())))) == 249


def test_recorded_responses_are_parsed(services, literature, tmp_path):
    responses = literature / "replies"
    services.responses["/esearch.fcgi"] = (responses / "eutils/esearch8.xml").read_bytes()
    with pytest.raises(InputError, match="finds nothing"):
        search_pmids("abcXYZ", 10)
    services.responses["/esearch.fcgi"] = (responses / "eutils/esearch1.xml").read_bytes()
    with pytest.raises(InputError, match="counted 63 hits, but listed only 20"):
        search_pmids("the same page again and again", 100)

    services.responses["/publications/export/biocjson"] = (
        responses / "pubtator3/22429397_full_240916.json"
    ).read_bytes()
    assert fetch_annotations(["22429397", "5"], tmp_path / "documents", ignore_progress) == ["5"]
    assert [document.id for document in collect((tmp_path / "documents").iterdir())] == ["22429397"]

    listing = (responses / "kegg/tab_list.txt").read_bytes() + b"hsa05200\tCancer\nhsa05210\tAbsent\n"
    kgml = literature / "knowledge/kegg/hsa05200.xml"
    services.responses |= {"/list/pathway/hsa": listing, "/get/hsa05200/kgml": kgml.read_bytes()}
    assert fetch_disease_pathways(tmp_path / "kegg", ignore_progress) == ["hsa05210"]
    assert read_knowledge((tmp_path / "kegg").iterdir()).pairs == read_knowledge([kgml]).pairs


def test_outage_is_retried_and_never_counted_as_absent(services, tmp_path):
    services.documents = {"1": build_bioc("1", "Title on {A1:1}")}
    outage = (400, b'{"detail": "The database is being updated"}')
    services.faults = [outage] * client.MAX_ATTEMPTS
    with pytest.raises(UserFacingError, match="database is being updated"):
        fetch_annotations(["1"], tmp_path / "out", ignore_progress)
    services.faults = [outage]
    assert fetch_annotations(["1", "2"], tmp_path / "out", ignore_progress) == ["2"]


def test_translation_is_reported_and_a_dropped_term_fails(services):
    result = b"<eSearchResult><Count>1</Count><IdList><Id>7</Id></IdList>"
    result += b"<QueryTranslation>mice[MeSH]</QueryTranslation>%b</eSearchResult>"
    services.faults = [
        result % b"",
        result % b"<ErrorList><PhraseNotFound>kinse</PhraseNotFound></ErrorList>",
    ]
    translations = []
    assert (search_pmids("mice", 10, translations.append), translations) == (["7"], ["mice[MeSH]"])
    with pytest.raises(InputError, match=r"kinse.*mice\[MeSH\]"):
        search_pmids("kinse AND mice", 10)


def test_long_query_is_posted_with_the_email(services, monkeypatch):
    monkeypatch.setenv("BIOINFUSE_NCBI_EMAIL", "lab@example.org")
    services.entry_dates, query = {"7": "2020/01/01"}, " OR ".join(["kinase[tiab]"] * 100)
    assert search_pmids(query, 10) == ["7"]
    assert (
        services.requests[0][2].items()
        >= {"method": "POST", "email": "lab@example.org", "term": query}.items()
    )


def test_error_text_is_shown_without_the_api_key(services, monkeypatch):
    monkeypatch.setenv("BIOINFUSE_NCBI_API_KEY", "secret")
    services.faults = [(400, b'{"error": "API key invalid", "api-key": "secret"}')]
    with pytest.raises(UserFacingError, match="API key invalid") as error:
        search_pmids("anything", 10)
    assert "secret" not in str(error.value)


def test_kegg_rate_limit_is_retried(services, tmp_path):
    services.responses = {
        "/list/pathway/hsa": b"hsa05999\tMade up\n",
        "/get/hsa05999/kgml": b"<pathway></pathway>",
    }
    services.faults = [403, None, 403]
    assert fetch_disease_pathways(tmp_path / "kegg", ignore_progress) == []
