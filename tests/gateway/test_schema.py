"""Schemathesis sends what the OpenAPI schema allows, and what it does not, to a gateway that runs no jobs."""

import subprocess
import sys
from pathlib import Path

from bioinfuse.gateway.launcher.embedded import run_embedded_gateway


def test_no_request_causes_a_server_error(tmp_path):
    with run_embedded_gateway(tmp_path, working=False) as (url, key):
        options = ["--checks=not_a_server_error", "--phases=fuzzing", "--max-examples=25", "--seed=0"]
        options += [
            "--exclude-path-regex=/events$",
            "--generation-database=none",
            "--suppress-health-check=all",
        ]
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", *options]
        result = subprocess.run(
            [*command, "-H", f"Authorization: Bearer {key}"], cwd=tmp_path, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stdout[-4000:]
    assert " passed" in result.stdout
