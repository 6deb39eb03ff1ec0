from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.neural.hub import resolve_revision


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [(404, "RepoNotFound", "Check its name"), (401, "GatedRepo", "HF_TOKEN"), (403, "GatedRepo", "HF_TOKEN")],
)
def test_hub_error_is_explained_despite_a_very_large_timeout(tmp_path, monkeypatch, status, code, message):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url_template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url_template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
        try:
            with pytest.raises(InputError, match=f"Cannot get the model lab/missing.*{message}"):
                resolve_revision("lab/missing")
        finally:
            server.shutdown()
