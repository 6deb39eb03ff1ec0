"""S3 behaviour that MinIO does not show, against a mock server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bioinfuse.shared.errors import StoreUnavailable
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store.s3 import PART_BYTES, S3Store

ROLE = {
    "AccessKeyId": "role-key",
    "SecretAccessKey": "s",
    "Token": "role-token",
    "Expiration": "2100-01-01T00:00:00Z",
}
STATIC_KEYS = {"s3_access_key": "key", "s3_secret_key": "secret"}


class MockHandler(BaseHTTPRequestHandler):
    def respond(self, body):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.headers)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Type", "application/xml")
        if self.command == "PUT":
            self.send_header("ETag", '"etag"')
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.respond(json.dumps(ROLE))

    def do_PUT(self):
        self.respond("")

    def do_POST(self):
        if "uploadId" in self.path:
            self.respond("<Error><Code>InternalError</Code><Message>Try again.</Message></Error>")
        else:
            self.respond(
                "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>"
            )

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHandler) as mock:
        mock.requests, mock.url = [], f"http://127.0.0.1:{mock.server_port}"
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


def test_a_multipart_completion_with_status_200_and_an_error_body_is_not_stored(server):
    store = S3Store(Settings(s3_endpoint=server.url, **STATIC_KEYS))
    with pytest.raises(StoreUnavailable, match="did not complete"):
        store.write("blobs/large", bytes(PART_BYTES + 1))


def test_a_session_token_is_sent(server):
    S3Store(Settings(s3_endpoint=server.url, s3_session_token="token", **STATIC_KEYS)).write("a/b", b"x")
    assert server.requests[-1]["X-Amz-Security-Token"] == "token"


def test_an_iam_role_s_credentials_sign_requests(server, monkeypatch):
    for name in ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{server.url}/role")
    S3Store(Settings(s3_endpoint=server.url, s3_iam_role=True)).write("a/b", b"x")
    assert server.requests[-1]["X-Amz-Security-Token"] == "role-token"
    assert "Credential=role-key/" in server.requests[-1]["Authorization"]


def test_an_aws_endpoint_keeps_its_region():
    store = S3Store(Settings(s3_endpoint="https://s3.eu-west-1.amazonaws.com", **STATIC_KEYS))
    url = store._client.presigned_get_object("bioinfuse", "a")  # signs locally, and sends nothing
    assert url.startswith("https://bioinfuse.s3.eu-west-1.amazonaws.com/")
