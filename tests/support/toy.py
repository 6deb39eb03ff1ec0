"""A plugin for platform tests, whose steps can be configured to sleep, fail or crash."""

import hashlib
import json
import os
import signal
import time
from pathlib import Path
from typing import ClassVar, Literal

from bioinfuse.gateway.plan import canvas, predictor
from bioinfuse.shared.contracts.base import File, JobSpec, Ref, Step
from bioinfuse.shared.contracts.model_marker import ModelMarker, write_marker
from bioinfuse.shared.errors import InputError, Interrupted
from bioinfuse.shared.runtime.context import implements

Fault = Literal[
    "input",
    "bug",
    "crash",
    "kill-worker",
    "hang",
    "missing-library",
    "disk-full",
    "until-flag",
    "wait-for-flag",
    "memory",
]


class Toy(JobSpec):
    """Hashes its data through `stages` stages of `width` steps, then joins them."""

    kind: Literal["toy"] = "toy"
    data: File | None = None
    stages: int = 1
    width: int = 1
    seconds: float = 0
    fault: Fault | None = None
    checkpoints: bool = False
    external: bool = False
    label: str = ""
    independent_joins: int = 0  # a chain of steps that depends on no other step
    run_log: str | None = None  # a file that gets a line each time a step really runs


class Mix(Step):
    queue: ClassVar[str] = "embedder"
    inputs: list[Ref]
    salt: str
    seconds: float
    fault: Fault | None
    checkpoints: bool
    run_log: str | None


class MixExternal(Mix):
    external: ClassVar[bool] = True


class Join(Step):
    queue: ClassVar[str] = "trainer"
    inputs: list[Ref]
    label: str


class Echo(Step):
    queue: ClassVar[str] = "trainer"
    model: Ref
    data: Ref


@canvas(Toy)
def plan_toy(spec, plan):
    inputs = [spec.data] if spec.data else []
    options = spec.model_dump(include={"seconds", "fault", "checkpoints", "run_log"})
    for stage in range(spec.stages):
        mix = MixExternal if spec.external else Mix
        steps = [
            mix(inputs=inputs, salt=f"{spec.seed}.{stage}.{part}", **options) for part in range(spec.width)
        ]
        inputs = [plan.add(f"mix {step.salt}", step)["hash.txt"] for step in steps]
    plan.publish(plan.add("join", Join(inputs=inputs, label=spec.label)))
    inputs = []
    for index in range(spec.independent_joins):
        inputs = [plan.add(f"independent {index}", Join(inputs=inputs, label=spec.label))["result.txt"]]


@predictor("toy")
def plan_echo(model, data):
    return Echo(model=model, data=data)


def hash_parts(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest().encode()


def compute_expected_result(seed=0, stages=1, width=1, data=None, **_):
    """What a toy job's result.txt must hold."""
    inputs = [data] if data else []
    for stage in range(stages):
        inputs = [hash_parts(f"{seed}.{stage}.{part}".encode(), *inputs) for part in range(width)]
    return hash_parts(*inputs)


def append_run_log(step, text):
    if step.run_log:
        with Path(step.run_log).open("a") as run_log:
            run_log.write(f"{text}\n")


@implements(Mix)
@implements(MixExternal)
def mix(step, ctx):
    saved = ctx.checkpoint() if step.checkpoints else None
    first = int((saved / "tick").read_text()) if saved else 0
    append_run_log(step, f"{step.salt} from {first} group {os.getpgid(os.getppid())} in {os.getpid()}")
    ctx.log(f"mixing {step.salt}")
    inject_fault(step)
    ticks = round(step.seconds * 20)
    for tick in range(first, ticks):
        if step.checkpoints and (ctx.stopping or tick % 10 == 9):
            (ctx.scratch / "tick").write_text(str(tick))
            ctx.save_checkpoint(ctx.scratch)
            if ctx.stopping:
                raise Interrupted
        ctx.progress(tick / ticks, f"tick {tick}")
        time.sleep(0.05)
    (ctx.out / "hash.txt").write_bytes(
        hash_parts(step.salt.encode(), *(ctx.path(ref).read_bytes() for ref in step.inputs))
    )


def inject_fault(step):
    match step.fault:
        case "input":
            raise InputError('patients.csv, row 2: "Zq-private" is not a number.')
        case "bug":
            raise KeyError("Zq-" + "private")
        case "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        case "kill-worker":
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(60)
        case "hang":
            sum(range(10**13))  # native code that never releases the GIL
        case "missing-library":
            raise ModuleNotFoundError("No module named 'numba'", name="numba")
        case "disk-full":
            Path("/dev/full").write_text("x")
        case "memory":
            allocation = b"x" * 400 * 2**20
            time.sleep(len(allocation))
        case "wait-for-flag":
            while not Path(f"{step.run_log}.open").exists():
                time.sleep(0.05)
        case "until-flag" if not Path(f"{step.run_log}.open").exists():
            raise InputError("The flag file is missing.")


@implements(Join)
def join_hashes(step, ctx):
    result = hash_parts(*(ctx.path(ref).read_bytes() for ref in step.inputs))
    (ctx.out / "result.txt").write_bytes(result)
    (ctx.out / "metrics.json").write_text(json.dumps({"parts": len(step.inputs), "score": result[0] / 128}))
    (ctx.out / "report.html").write_text("<!doctype html><title>Toy</title><h1>Toy report</h1>")
    (ctx.out / "model" / "inner").mkdir(parents=True)
    (ctx.out / "model" / "inner" / "weights").write_bytes(result)
    write_marker(ctx.out / "model", ModelMarker(family="toy", format=1))


def load_model(directory):
    return f"{os.getpid()}-{time.time_ns()}"


@implements(Echo)
def echo_data(step, ctx):
    data = ctx.path(step.data)
    if b"bad" in data.read_bytes():
        raise InputError(f"{data}: bad row.")
    (ctx.out / "predictions.csv").write_text(
        f"name,probability,prediction,loaded\n"
        f"{data.name},0.5,{data.stat().st_size},{ctx.load(step.model, load_model)}\n"
    )
