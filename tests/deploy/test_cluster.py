"""As much of a cluster as runs without containers: a real API server, and each pod's command as a process."""

import base64
import json
import os
import re
import secrets
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from bioinfuse.client import Client
from bioinfuse.shared.runtime.conda import fetch_program
from bioinfuse.shared.runtime.queues import QUEUES
from bioinfuse.shared.runtime.supervisor import ChildProcess, stop_children
from tests.support.chart import CHART, EVERYTHING, EXTERNAL, get_pod_spec, render_chart, run_helm
from tests.support.fixtures import find_free_ports, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def start(tmp_path):
    children = []

    def start(name, *command, environment=None):
        children.append(ChildProcess(name, list(map(str, command)), environment, tmp_path / f"{name}.log"))
        children[-1].start()

    yield start
    stop_children(children, grace_seconds=3)


def is_reachable(http, url):
    with suppress(httpx.TransportError):
        return http.get(url).is_success


def build_keda_definition(kind):
    """Lets the API server store KEDA's kinds. It does not check their fields."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "metadata": {"name": f"{kind.lower()}s.keda.sh"},
        "spec": {
            "group": "keda.sh",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
        },
    }


def test_the_chart_installs_on_a_real_api_server(start, tmp_path):
    (etcd, peer, port), token = find_free_ports(3), secrets.token_hex(16)
    store, url, key = f"http://127.0.0.1:{etcd}", f"https://127.0.0.1:{port}", tmp_path / "accounts.key"
    (tmp_path / "tokens").write_text(f"{token},tester,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True)
    start(
        *("etcd", fetch_program("etcd", "etcd"), f"--data-dir={tmp_path}/etcd"),
        *(
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls=http://127.0.0.1:{peer}",
        ),
    )
    start(
        *("api", fetch_program("kubernetes-server", "kube-apiserver"), f"--etcd-servers={store}"),
        *(
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={port}",
            f"--cert-dir={tmp_path}",
        ),
        *(
            f"--token-auth-file={tmp_path}/tokens",
            "--endpoint-reconciler-type=none",
            f"--service-account-issuer={url}",
        ),
        *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
    )
    access = [
        f"--kube-apiserver={url}",
        f"--kube-token={token}",
        "--kube-insecure-skip-tls-verify",
        "--kubeconfig=/dev/null",
    ]

    def install(name, *values):
        printed = run_helm("upgrade", "--install", name, CHART, "--namespace=lab", *access, values=values)
        assert "Warning" not in printed  # unknown fields, and pods outside the restricted policy
        return printed

    with httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, verify=False, trust_env=False
    ) as api:
        wait_until(lambda: is_reachable(api, "/readyz"), 180)
        labels = {"pod-security.kubernetes.io/warn": "restricted"}
        api.post(
            "/api/v1/namespaces", json={"metadata": {"name": "lab", "labels": labels}}
        ).raise_for_status()
        assert "KEDA is not in use" in install("bioinfuse")
        first = api.get("/api/v1/namespaces/lab/secrets/bioinfuse").json()["data"]
        deployments = api.get("/apis/apps/v1/namespaces/lab/deployments").json()["items"]
        assert len(deployments) == len(QUEUES) + 2

        for kind in ("ScaledObject", "TriggerAuthentication"):
            api.post(
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=build_keda_definition(kind)
            ).raise_for_status()
        wait_until(
            lambda: (
                len(api.get("/apis/keda.sh/v1alpha1").json().get("resources", [])) == 2
                if is_reachable(api, "/apis/keda.sh/v1alpha1")
                else False
            )
        )
        assert "KEDA scales" in install("bioinfuse", *EVERYTHING[1:])
        assert api.get("/api/v1/namespaces/lab/secrets/bioinfuse").json()["data"] == first
        assert len(api.get("/apis/keda.sh/v1alpha1/namespaces/lab/scaledobjects").json()["items"]) == len(
            QUEUES
        )
        assert "deployed" in install("second", *EXTERNAL)


def test_a_job_runs_through_the_chart_s_own_commands(start, tmp_path):
    chart = render_chart()
    stored = {key: base64.b64decode(value).decode() for key, value in chart["Secret"][None]["data"].items()}
    ports = dict(zip(("8000", "5555", "6379", "9000"), map(str, find_free_ports(4)), strict=True))
    servers = [
        fetch_program("redis-server", "redis-server"),
        fetch_program("minio-server", "minio"),
        Path(sys.executable),
    ]
    path = os.pathsep.join([*(str(program.parent) for program in servers), os.environ["PATH"]])

    def localize(text, directory):
        """Rewrite a pod's addresses and mounts to loopback and a local directory."""
        text = re.sub(r"0\.0\.0\.0|bioinfuse-\w+\.lab\.svc", "127.0.0.1", text)
        text = re.sub(r"\b(8000|5555|6379|9000)\b", lambda match: ports[match[0]], text)
        return re.sub(r"(?<!\S)/(tmp|data|cache)\b", lambda match: f"{directory}{match[0]}", text)

    probes = []
    for name, workload in (chart["StatefulSet"] | chart["Deployment"]).items():
        (container,), directory = get_pod_spec(workload)["containers"], tmp_path / name
        for mount in container["volumeMounts"]:
            (directory / mount["name"]).mkdir(parents=True)
        environment = {"PATH": path, "TMPDIR": str(directory / "tmp"), "HOME": str(directory / "cache")}
        for item in container["env"]:
            value = (
                stored[item["valueFrom"]["secretKeyRef"]["key"]]
                if "valueFrom" in item
                else localize(item["value"], directory)
            )
            environment[item["name"]] = re.sub(
                r"\$\((\w+)\)", lambda match, known=environment: known[match[1]], value
            )
        start(name, *(localize(part, directory) for part in container["command"]), environment=environment)
        probes += [
            json.loads(localize(json.dumps(container[probe]), directory))
            if "exec" in container[probe]
            else container[probe]
            for probe in ("livenessProbe", "readinessProbe")
            if probe in container
        ]

    with httpx.Client(trust_env=False) as http:
        for probe in probes:
            if get := probe.get("httpGet"):
                wait_until(
                    lambda get=get: is_reachable(
                        http, f"http://127.0.0.1:{ports[str(get['port'])]}{get['path']}"
                    ),
                    180,
                )
            elif "exec" in probe:
                wait_until(
                    lambda probe=probe: (
                        subprocess.run(probe["exec"]["command"], capture_output=True).returncode == 0
                    )
                )
    with Client(f"http://127.0.0.1:{ports['8000']}", stored["api-key"]) as client:
        wait_until(lambda: all(queue["workers"] for queue in client.queues()))
        study = {
            "kind": "cohort-study",
            "table": "builtin:cleveland",
            "mapping": "builtin:heart",
            "repeats": 1,
            "folds": 2,
        }
        job = client.run(study | {"features": ["rdf2vec"], "classifiers": ["logistic"]}, progress=False)
        assert job.metrics["selected"]["auc"] > 0.8
        assert (
            client.run({"kind": "onto2sen", "ontologies": ["builtin:heart-small"]}, progress=False).metrics[
                "is_a"
            ]
            > 0
        )
