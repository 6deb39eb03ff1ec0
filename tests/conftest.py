import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from bioinfuse.client import Client

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# The tests never touch the user's own gateway, broker or store.
for name in [name for name in os.environ if name.startswith("BIOINFUSE_")]:
    if name not in ("BIOINFUSE_DATASETS", "BIOINFUSE_CACHE", "BIOINFUSE_DEBUG"):
        del os.environ[name]
# As in a step process, so that tests that call PyTorch directly can share the cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# Step processes import the toy plugin from here.
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])

pytest_plugins = ["tests.support.fixtures", "tests.support.browser"]


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    os.environ["BIOINFUSE_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def datasets():
    directory = os.environ.get("BIOINFUSE_DATASETS")
    if not directory:
        pytest.skip("needs real data: set BIOINFUSE_DATASETS to the directory that holds it")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    with Client(home=tmp_path_factory.mktemp("client")) as embedded:
        yield embedded


@pytest.fixture(scope="session")
def run_job(client, tmp_path_factory):
    """Run a job through the embedded HTTP API, and return the directory of its outputs and job.json."""

    def run(spec):
        return client.run(spec, progress=False).download(tmp_path_factory.mktemp("job"))

    return run
