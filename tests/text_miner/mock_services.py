"""A loopback mock of E-utilities, PubTator3 and KEGG."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class MockServices:
    def __init__(self):
        self.entry_dates = {}  # PMID → day of entry
        self.documents = {}  # PMID → BioC
        self.responses = {}  # path → body, replayed as it is
        self.faults = []  # for the next requests: a status, a body, or None for no fault
        self.forbidden_pmids = None  # a list of PMIDs
        self.requests = []

    def handle_request(self, path, query):
        self.requests.append((time.monotonic(), path, query))
        if self.faults and (fault := self.faults.pop(0)) is not None:
            return (
                fault
                if isinstance(fault, tuple)
                else (fault, b"")
                if isinstance(fault, int)
                else (200, fault)
            )
        if self.forbidden_pmids and query.get("pmids") == self.forbidden_pmids:
            return 403, b""
        if path in self.responses:
            return 200, self.responses[path]
        if path == "/esearch.fcgi":
            first, last = query.get("mindate", "0"), query.get("maxdate", "9")
            hits = [id for id, day in self.entry_dates.items() if first <= day <= last]
            page = hits[:9999][int(query.get("retstart", 0)) :][: min(4000, int(query["retmax"]))]
            ids = "".join(f"<Id>{id}</Id>" for id in page)
            return (
                200,
                f"<eSearchResult><Count>{len(hits)}</Count><IdList>{ids}</IdList></eSearchResult>".encode(),
            )
        if path == "/publications/export/biocjson":
            ids = query["pmids"].split(",")
            documents = [self.documents[id] for id in ids if id in self.documents]
            return (
                (200, json.dumps({"PubTator3": documents}).encode())
                if documents and len(ids) <= 100
                else (400, b'{"detail": "Could not retrieve publications"}')
            )
        return 404, b""


@contextmanager
def run_mock_services(monkeypatch):
    services = MockServices()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            if self.command == "POST":
                url = url._replace(
                    query=f"method=POST&{self.rfile.read(int(self.headers['Content-Length'])).decode()}"
                )
            status, body = services.handle_request(url.path, dict(parse_qsl(url.query)))
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in ("EUTILS", "PUBTATOR", "KEGG"):
            monkeypatch.setenv(f"BIOINFUSE_{name}_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("BIOINFUSE_RETRY_SECONDS", "0")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        try:
            yield services
        finally:
            server.shutdown()
