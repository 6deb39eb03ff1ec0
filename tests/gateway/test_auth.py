import pytest
from pydantic import SecretStr

from bioinfuse.client import Client, Refused
from bioinfuse.gateway import credentials
from bioinfuse.gateway.api.auth_middleware import COOKIE
from tests.support.fixtures import serve_test_gateway

KEY = "a key for this test"
BEARER = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def authenticated(tmp_path_factory):
    with serve_test_gateway(tmp_path_factory.mktemp("keyed"), api_key=KEY, max_upload_bytes=1000) as gateway:
        yield gateway


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_key_only_local_pages_get_in(toy, headers, status):
    assert toy.http.get("/v1/jobs", headers=headers).status_code == status


def test_every_route_but_the_probes_needs_the_key(authenticated):
    paths = authenticated.http.get("/openapi.json", headers=BEARER).json()["paths"]
    for path, methods in [*paths.items(), ("/docs", ["get"]), ("/openapi.json", ["get"])]:
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                status = authenticated.http.request(method, path, headers=headers).status_code
                assert status == (200 if path in ("/healthz", "/readyz") else 401), path


def test_the_client_is_told_about_the_key(authenticated):
    with Client(authenticated.url) as client, pytest.raises(Refused, match="BIOINFUSE_API_KEY"):
        client.demos()
    assert "heart" in authenticated.client.demos()


def test_a_session_cookie_works_from_this_site_until_it_expires_or_the_key_changes(
    authenticated, monkeypatch
):
    def get_status(token, **headers):
        return authenticated.http.get(
            "/v1/jobs", headers={"Cookie": f"{COOKIE}={token}", **headers}
        ).status_code

    sign_in_response = authenticated.http.post("/v1/session", headers=BEARER)
    authenticated.http.cookies.clear()
    assert "HttpOnly" in sign_in_response.headers["set-cookie"]
    assert get_status(sign_in_response.cookies[COOKIE]) == 200
    assert get_status(sign_in_response.cookies[COOKIE], Origin="http://other.example") == 403
    assert get_status("an-unknown-token") == 401
    settings = authenticated.gateway.settings.model_copy(update={"api_key": SecretStr("another key")})
    rotated = credentials.Credentials(settings, authenticated.gateway.store)
    assert rotated.authenticate(None, sign_in_response.cookies[COOKIE]) is None
    monkeypatch.setattr(credentials, "SESSION_SECONDS", -1)
    expired_token = authenticated.http.post("/v1/session", headers=BEARER).cookies[COOKIE]
    authenticated.http.cookies.clear()
    assert get_status(expired_token) == 401


def test_a_gateway_that_checks_no_keys_creates_none(toy):
    with pytest.raises(Refused, match="checks no keys"):
        toy.client.create_key("lab")


@pytest.mark.parametrize("name", ["admin", "", "A", "a.b", "a/b", "x" * 41])
def test_an_invalid_key_name_is_refused(authenticated, name):
    with pytest.raises(Refused, match="cannot name a key"):
        authenticated.client.create_key(name)


@pytest.mark.parametrize("chunked", [False, True])
def test_bodies_past_their_limit_are_refused(authenticated, chunked):
    for path, size in (("/v1/artifacts?name=a", 1001), ("/v1/jobs", 2 * 2**20 + 1)):
        body = iter([b" " * size]) if chunked else b" " * size
        response = authenticated.http.post(
            path, content=body, headers=BEARER | {"Content-Type": "application/json"}
        )
        assert (response.status_code, "limit" in response.json()["detail"]) == (413, True)


@pytest.mark.parametrize("body", [b"{", b"[" * 100_000, b'{"kind": "toy", "seconds": NaN}', b"\xff", b"[]"])
def test_a_body_that_is_no_job_gets_a_problem_document(toy, body):
    response = toy.http.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422)
    assert response.json()["detail"]
