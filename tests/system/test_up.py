"""`bioinfuse up`, as a user runs it."""

import json
import os
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest
import redis

from bioinfuse.client import Client, JobFailed
from bioinfuse.gateway.launcher.up import Stack
from bioinfuse.shared.runtime.queues import QUEUES
from bioinfuse.shared.runtime.supervisor import CLI_COMMAND
from tests.support.fixtures import (
    PLUGIN,
    find_free_port,
    find_free_ports,
    has_exited,
    read_log_records,
    read_run_log,
    wait_until,
)

KEY = "a-key-for-this-test"
STUDY = {
    "kind": "cohort-study",
    "table": "builtin:cleveland",
    "mapping": "builtin:heart",
    "ontologies": {"small": "builtin:heart-small"},
    "features": ["table", "rdf2vec", "distance-node2vec"],
    "classifiers": ["logistic", "xgboost"],
    "folds": 2,
    "repeats": 1,
}


def list_child_processes(pid):
    listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,args="], text=True).splitlines()
    return {
        int(child_pid): command
        for child_pid, parent, command in (line.split(None, 2) for line in listing)
        if int(parent) == pid
    }


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("up"), find_free_port()
    settings = {"BIOINFUSE_HOME": str(home), "BIOINFUSE_API_KEY": KEY, "BIOINFUSE_PLUGINS": PLUGIN}
    command = ["nohup", *CLI_COMMAND, "up", "--port", str(port)]
    environment = os.environ | settings | {"PYTHONHASHSEED": "123"}
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            printed = [process.stdout.readline() for _ in range(4)]
            addresses = {line.split()[0].lower(): line.split()[1] for line in printed}
            password = re.search(r"password (\w+)", printed[1])[1]
            with Client(addresses["gateway"], KEY) as client:
                yield SimpleNamespace(
                    **addresses, process=process, client=client, password=password, directory=home / "up"
                )
        finally:
            process.terminate()


def test_a_study_gives_the_same_numbers_as_embedded(up, client):
    remote_job = up.client.submit(STUDY)
    embedded_job = client.run(STUDY, progress=False)
    remote_job.wait(progress=False, timeout=600)
    assert {step.service for step in remote_job.steps} == {"kg-builder", "embedder", "trainer"}
    assert remote_job.metrics == embedded_job.metrics
    assert remote_job.read("predictions.csv") == embedded_job.read("predictions.csv")
    patient = {
        "age": 63,
        "sex": 1,
        "cp": 4,
        "trestbps": 145,
        "chol": 233,
        "fbs": 1,
        "restecg": 2,
        "thalach": 150,
    }
    patient |= {"exang": 0, "oldpeak": 2.3, "slope": 3, "ca": 0, "thal": 6}
    assert up.client.predict(remote_job, patient).equals(client.predict(embedded_job, patient))


def test_every_server_wants_credentials(up):
    for url, status in (
        (f"{up.gateway}/v1/jobs", 401),
        (up.flower, 401),
        (f"{up.minio}/bioinfuse/format.json", 403),
    ):
        assert httpx.get(url, trust_env=False).status_code == status
    with pytest.raises(redis.AuthenticationError):
        redis.Redis.from_url(up.redis, retry=None).ping()
    assert (up.directory / "secrets.json").stat().st_mode & 0o077 == 0


def test_flower_and_the_logs_show_names_and_ids_but_no_data_or_secret(up):
    def query_flower(path):
        return httpx.get(
            f"{up.flower}/api/{path}", auth=("bioinfuse", up.password), trust_env=False, timeout=60
        ).json()

    up.client.predict(
        up.client.run({"kind": "toy", "label": "Zq-private", "name": "ward 7"}, progress=False), "Zq-private"
    )
    for fault in ("input", "bug"):
        with pytest.raises(JobFailed, match="Zq-private") as failure:
            up.client.run({"kind": "toy", "fault": fault}, progress=False)
    wait_until(lambda: sum(task["state"] == "FAILURE" for task in query_flower("tasks").values()) == 2)
    assert {"embedder.mix", "trainer.join", "predict"} <= {
        task["name"] for task in query_flower("tasks").values()
    }
    wait_until(
        lambda: (
            {name.partition("@")[0] for name, seen in query_flower("workers").items() if "conf" in seen}
            == {*QUEUES, "overflow"}
        )
    )
    wait_until(
        lambda: {queue["name"] for queue in query_flower("queues/length")["active_queues"]} >= set(QUEUES)
    )

    exposed_text = json.dumps([query_flower("tasks"), query_flower("workers")]) + "".join(
        log.read_text() for log in up.directory.glob("logs/*")
    )
    assert "ward 7" in json.dumps(query_flower("tasks"))
    for private in ("Zq-private", KEY, *json.loads((up.directory / "secrets.json").read_text()).values()):
        assert private not in exposed_text
    for log in ("gateway", "embedder"):
        assert failure.value.job.id in {
            line.get("job") for line in read_log_records(up.directory / "logs" / f"{log}.log")
        }


def test_up_ignores_sighup_under_nohup_restarts_a_dead_process_and_stops_all_on_ctrl_c(up):
    def find_embedder_pid():
        return next(
            (
                pid
                for pid, command in list_child_processes(up.process.pid).items()
                if "worker embedder" in command
            ),
            None,
        )

    up.process.send_signal(signal.SIGHUP)
    os.kill(first := find_embedder_pid(), signal.SIGKILL)
    wait_until(lambda: find_embedder_pid() not in (None, first))
    up.client.run({"kind": "toy", "seed": 1}, progress=False)
    started = list_child_processes(up.process.pid)
    up.process.send_signal(signal.SIGINT)
    assert up.process.wait(120) == 0
    assert len(started) == len(QUEUES) + 5
    assert all(map(has_exited, started))


def test_killing_a_stack_ends_its_running_steps_and_a_restart_keeps_its_ports(tmp_path):
    script = (
        "import pathlib, sys; from tests.support.fixtures import run_test_stack\n"
        "with run_test_stack(pathlib.Path(sys.argv[1]), ['embedder']) as stack:\n"
        "    print(stack.url, flush=True); input()"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        with Client(process.stdout.readline().strip()) as client:
            client.submit({"kind": "toy", "seconds": 600, "run_log": str(tmp_path / "run_log")})
        (line,) = wait_until(lambda: read_run_log(tmp_path / "run_log"))
        pids = [line.split()[-1], *list_child_processes(process.pid)]
        process.kill()
    wait_until(lambda: all(map(has_exited, pids)))
    environment = (tmp_path / "env").read_text()
    Stack(tmp_path).stop()
    assert (tmp_path / "env").read_text() == environment


def test_stacks_that_start_together_get_different_ports(tmp_path):
    stacks = [Stack(tmp_path / str(port), port) for port in find_free_ports(2)]
    assert stacks[0].settings["BIOINFUSE_FLOWER_URL"] != stacks[1].settings["BIOINFUSE_FLOWER_URL"]
    for stack in stacks:
        stack.stop()
