"""Clean environments, outside the checkout, with only what a user or an image would install."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bioinfuse.client import Client
from bioinfuse.shared.runtime.queues import SERVICES
from tests.support.fixtures import run_test_stack, wait_until
from tests.support.tiny_bert import write_tiny_model

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
CLEAN = {"PYTHONPATH": "", "BIOINFUSE_PLUGINS": "", "PIP_COMPILE": "false", "PIP_QUIET": "1"}


def run_command(*command, **options):
    environment = os.environ | CLEAN | options.pop("env", {})
    return subprocess.run(command, env=environment, capture_output=True, text=True, **options)


def check_output_of(*command, **options):
    result = run_command(*command, **options)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    return result.stdout


def create_environment(directory):
    check_output_of(sys.executable, "-m", "venv", directory)
    return directory / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    check_output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", directory, ROOT)
    (directory / "constraints.txt").write_bytes((ROOT / "constraints.txt").read_bytes())
    return directory


def install_extra(extra, wheel, directory):
    executables = create_environment(directory)
    check_output_of(
        ROOT / "deploy/install-extra", extra, wheel, env={"PATH": f"{executables}:{os.environ['PATH']}"}
    )
    return executables / "bioinfuse"


def test_each_extra_alone_runs_its_steps(wheel, tmp_path):
    executables = {extra: install_extra(extra, wheel, tmp_path / extra) for extra in ("gateway", *SERVICES)}
    result = run_command(executables["gateway"], "run", ROOT / "examples/embed-ontology.yaml", cwd=tmp_path)
    assert (result.returncode, 'pip install "bioinfuse[embedder]"' in result.stderr) == (1, True)
    result = run_command(executables["embedder"], "serve")
    assert (result.returncode, 'pip install "bioinfuse[gateway]"' in result.stderr) == (2, True)

    with run_test_stack(tmp_path / "stack", **CLEAN) as stack, Client(stack.url) as client:
        stack.add("gateway", executables["gateway"], "serve", "--port", stack.url.rpartition(":")[2])
        for service in SERVICES:
            stack.add(service, executables[service], "worker", service)
        stack.wait_until_ready()
        wait_until(lambda: all(queue["workers"] for queue in client.queues()))
        demos = client.demos()
        language = {
            "base_model": write_tiny_model(tmp_path / "bert"),
            "max_steps": 2,
            "pretraining": {"max_steps": 2},
        }
        specs = [demos["heart"] | {"folds": 2, "repeats": 1}, demos["ggi"], demos["bioontobert"] | language]
        jobs = [client.run(spec, progress=False) for spec in specs]
        assert {step.service for job in jobs for step in job.steps} == SERVICES.keys()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_a_clean_install(source, wheel, tmp_path):
    if source == "wheel":
        program = install_extra("all", wheel, tmp_path / "venv")
    else:
        executables = create_environment(tmp_path / "venv")
        requirement = f"bioinfuse[all] @ git+file://localhost{ROOT}"
        check_output_of(executables / "pip", "install", "--constraint", ROOT / "constraints.txt", requirement)
        program = executables / "bioinfuse"
    check_output_of(program, "demo", cwd=tmp_path, env={"BIOINFUSE_HOME": str(tmp_path / "home")})
    assert {report.parent.name for report in tmp_path.glob("out/demo/*/report.html")} == {
        "heart",
        "ggi",
        "bioontobert",
    }
