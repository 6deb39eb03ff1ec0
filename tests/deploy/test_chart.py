"""What the rendered chart, the Dockerfile and the Compose file say. No image is built and no pod runs."""

import os
import re
import subprocess

import pytest
import yaml

from bioinfuse.shared.runtime.broker import get_unacked_key
from bioinfuse.shared.runtime.conda import fetch_program
from bioinfuse.shared.runtime.queues import QUEUES, SERVICES
from tests.support.chart import CHART, EVERYTHING, EXTERNAL, ROOT, get_pod_spec, render_chart, run_helm

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
TARGETS = dict(re.findall(r"FROM base AS (\S+)\n(.*?)(?=\nFROM|\Z)", DOCKERFILE, re.DOTALL))


@pytest.fixture(scope="module")
def chart():
    return render_chart(*EVERYTHING)


def test_lint():
    assert "0 chart(s) failed" in run_helm("lint", "--strict", CHART)


def test_each_queue_has_a_deployment_that_scales_on_queued_and_running_steps(chart):
    assert chart["ScaledObject"].keys() == QUEUES.keys()
    for queue, service in QUEUES.items():
        (container,) = get_pod_spec(chart["Deployment"][queue])["containers"]
        assert container["command"] == ["bioinfuse", "worker", service, "--queue", queue]
        assert "replicas" not in chart["Deployment"][queue]["spec"]
        scaler = chart["ScaledObject"][queue]["spec"]
        assert scaler["scaleTargetRef"]["name"] == chart["Deployment"][queue]["metadata"]["name"]
        counted = {trigger["name"]: trigger["metadata"]["listName"] for trigger in scaler["triggers"]}
        assert counted == {"queued": queue, "running": get_unacked_key(queue)}
        assert scaler["minReplicaCount"] == queue.endswith("-predict")
        assert ("Disabled" in str(scaler["advanced"])) != queue.endswith("-predict")


def test_a_service_account_replaces_the_s3_keys():
    values = (
        "minio.bundled=false",
        "minio.external.endpoint=https://s3.example",
        "minio.external.serviceAccount=lab",
    )
    pod = get_pod_spec(render_chart(*values)["Deployment"]["gateway"])
    names = {variable["name"] for variable in pod["containers"][0]["env"]}
    assert pod["serviceAccountName"] == "lab"
    assert names & {"BIOINFUSE_S3_IAM_ROLE", "BIOINFUSE_S3_ACCESS_KEY"} == {"BIOINFUSE_S3_IAM_ROLE"}


def test_only_the_gpu_queue_asks_for_a_gpu(chart):
    gpu_deployments = [
        name for name, workload in chart["Deployment"].items() if "nvidia.com/gpu" in str(workload)
    ]
    assert gpu_deployments == ["trainer-gpu"]
    gpu = get_pod_spec(chart["Deployment"]["trainer-gpu"])
    assert (gpu["containers"][0]["resources"]["limits"]["nvidia.com/gpu"], len(gpu["tolerations"])) == (1, 1)
    without = get_pod_spec(render_chart("workers.trainer-gpu.gpus=0")["Deployment"]["trainer-gpu"])
    assert "nvidia.com/gpu" not in without["containers"][0]["resources"]["limits"]


def test_every_pod_is_confined_probed_and_limited(chart):
    for workload in [*chart["Deployment"].values(), *chart["StatefulSet"].values()]:
        (container,) = get_pod_spec(workload)["containers"]
        assert get_pod_spec(workload)["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["livenessProbe"] and container["resources"]["limits"]["memory"]
    images = {get_pod_spec(workload)["containers"][0]["image"] for workload in chart["Deployment"].values()}
    assert images == {f"bioinfuse-{target}:0.1.0" for target in TARGETS}


def test_there_is_no_default_password(chart):
    first_secrets, second_secrets = chart["Secret"][None]["data"], render_chart()["Secret"][None]["data"]
    assert len({*first_secrets.values(), *second_secrets.values()}) == 10


def test_external_servers_replace_the_bundled_ones():
    chart = render_chart(*EXTERNAL)
    assert not {"StatefulSet", "Secret", "ScaledObject", "Ingress"} & chart.keys()
    settings = {
        item["name"]: item.get("value")
        for item in get_pod_spec(chart["Deployment"]["embedder"])["containers"][0]["env"]
    }
    assert (
        settings["BIOINFUSE_BROKER_URL"]
        == "rediss://:$(REDIS_PASSWORD)@cache.example:6380/0?ssl_cert_reqs=required"
    )
    with pytest.raises(RuntimeError, match=r"secrets\.redisPassword"):
        render_chart("redis.bundled=false", "redis.external.address=cache.example:6379")


def test_each_image_holds_one_extra_and_is_not_root():
    assert TARGETS.keys() == {"gateway", "trainer-cuda", *SERVICES}
    for target, text in TARGETS.items():
        assert re.findall(r"install-extra (\S+)", text) == [target.removesuffix("-cuda")]
        assert "\nUSER 10001\n" in text


@pytest.mark.slow
def test_compose_needs_its_secrets_and_publishes_on_loopback():
    files = [f"--file={ROOT}/deploy/{name}" for name in ("compose.yaml", "compose.gpu.yaml")]
    command = [fetch_program("docker-compose", "docker-compose"), "--env-file=/dev/null", *files, "config"]
    assert "set it in deploy/.env" in subprocess.run(command, capture_output=True, text=True).stderr
    secrets = dict.fromkeys(["BIOINFUSE_API_KEY", "REDIS_PASSWORD", "MINIO_PASSWORD", "FLOWER_PASSWORD"], "x")
    services = yaml.safe_load(subprocess.check_output(command, env=os.environ | secrets))["services"]
    assert services.keys() == {"gateway", "flower", "redis", "minio", *SERVICES}
    assert {
        service["build"]["target"] for service in services.values() if "build" in service
    } <= TARGETS.keys()
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
