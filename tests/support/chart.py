import subprocess
from pathlib import Path

import yaml

from bioinfuse.shared.runtime.conda import fetch_program

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/bioinfuse"
EVERYTHING = [
    "keda.enabled=true",
    "ingress.enabled=true",
    "ingress.host=a.example",
    "ingress.flowerHost=b.example",
    "ingress.tlsSecret=tls",
]
EXTERNAL = [
    *("redis.bundled=false", "redis.external.address=cache.example:6380", "redis.external.tls=true"),
    *("minio.bundled=false", "minio.external.endpoint=https://store.example", "secrets.existing=ours"),
]


def run_helm(*arguments, values=()):
    command = [fetch_program("kubernetes-helm", "helm"), *arguments, *(f"--set={value}" for value in values)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stdout + result.stderr)
    return result.stdout + result.stderr


def render_chart(*values):
    """The chart's objects, as {kind: {component: object}}."""
    objects = {}
    for manifest in filter(
        None, yaml.safe_load_all(run_helm("template", "bioinfuse", CHART, "--namespace=lab", values=values))
    ):
        component = manifest["metadata"]["labels"].get("app.kubernetes.io/component")
        objects.setdefault(manifest["kind"], {})[component] = manifest
    return objects


def get_pod_spec(workload):
    return workload["spec"]["template"]["spec"]
