"""`rediss://`, against a real Redis with a self-signed certificate."""

import subprocess

import pytest
import redis
from kombu.exceptions import OperationalError

from bioinfuse.shared.runtime.broker import create_redis_app
from bioinfuse.shared.runtime.conda import fetch_program
from bioinfuse.shared.runtime.settings import Settings
from tests.support.fixtures import find_free_port


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    directory, port = tmp_path_factory.mktemp("tls"), find_free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=localhost"
    command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file certificate --tls-key-file key"
    command = [fetch_program("redis-server", "redis-server"), *options.split(), "--tls-auth-clients", "no"]
    with subprocess.Popen(
        [*command, "--requirepass", "secret"], cwd=directory, stdout=subprocess.PIPE
    ) as server:
        assert any(b"Ready to accept" in line for line in server.stdout)
        yield f"rediss://:secret@127.0.0.1:{port}/0", directory / "certificate"
        server.kill()


def test_a_plain_rediss_url_rejects_an_untrusted_certificate(tls_redis):
    with create_redis_app(Settings(broker_url=tls_redis[0])) as app:
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            app.send_task("any", queue="embedder", ignore_result=True)
        with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
            app.backend.client.ping()


def test_a_trusted_certificate_works_for_the_broker_and_the_backend(tls_redis):
    url, certificate = tls_redis
    with create_redis_app(Settings(broker_url=f"{url}?ssl_ca_certs={certificate}")) as app:
        with app.connection_for_write() as connection:  # kombu's pool would reuse the other test's options
            app.send_task("any", queue="embedder", ignore_result=True, connection=connection)
        assert app.backend.client.llen("embedder") == 1
