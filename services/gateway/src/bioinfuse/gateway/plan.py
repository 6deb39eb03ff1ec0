"""The plan that a canvas function builds: a job's steps and outputs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from bioinfuse.shared.contracts.base import JobSpec, Ref, Step, find_refs
from bioinfuse.shared.contracts.predict import Predict
from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository
from bioinfuse.shared.runtime.jobs import PlannedStep, PublishedOutput

type Canvas[J: JobSpec] = Callable[[J, Plan], None]
type Predictor = Callable[[Ref, Ref], Step]

KINDS: dict[str, tuple[type[JobSpec], Canvas[Any]]] = {}
PREDICTORS: dict[str, Predictor] = {}
PREDICTION_CANVASES: dict[str, Canvas[Predict]] = {}


def canvas[J: JobSpec](spec: type[J]) -> Callable[[Canvas[J]], Canvas[J]]:
    """Register the function that plans a kind of job. It may raise `InputError` to refuse the job."""

    def register(function: Canvas[J]) -> Canvas[J]:
        KINDS[spec.model_fields["kind"].default] = (spec, function)
        return function

    return register


def predictor(family: str) -> Callable[[Predictor], Predictor]:
    """Register `(model, data) -> Step`: the one step that writes `predictions.csv` for a model family."""
    return lambda function: PREDICTORS.setdefault(family, function)


def prediction_canvas(family: str) -> Callable[[Canvas[Predict]], Canvas[Predict]]:
    """Register a plan for the family's `predict` jobs, where they need more than its one step."""
    return lambda function: PREDICTION_CANVASES.setdefault(family, function)


@dataclass(frozen=True)
class StepHandle:
    """A step in a plan. `added["graph.ttl"]` refers to one of its outputs."""

    index: int

    def __getitem__(self, output: str) -> Ref:
        return Ref(f"step:{self.index}/{output}")


class Plan:
    def __init__(self, artifacts: ArtifactRepository, resolve: Callable[[Ref], Artifact]) -> None:
        self.steps: list[PlannedStep] = []
        self.outputs: list[PublishedOutput] = []
        self.inputs: dict[str, Artifact] = {}
        self.checks: list[tuple[str, PlannedStep]] = []
        self.artifacts = artifacts
        self._resolve = resolve

    def add(self, name: str, step: Step) -> StepHandle:
        """Add a step under the name users see. It runs after the steps whose outputs it refers to."""
        planned = PlannedStep.from_step(name, step)
        for ref in find_refs(step):
            if not ref.startswith("step:"):
                self.get_artifact(ref)
        self.steps.append(planned)
        return StepHandle(len(self.steps) - 1)

    def add_check(self, field: str, step: Step) -> None:
        """Add a step that runs only on validation. It reads the start of `field`'s file, or raises
        `InputError`.
        """
        self.checks.append((field, PlannedStep.from_step(f"check {field}", step)))

    def publish(self, step: StepHandle, *outputs: str) -> None:
        """Make the named outputs of a step, or all of them, outputs of the job. Absent ones are left out."""
        self.outputs += [
            PublishedOutput(step=step.index, output=name, name=name) for name in outputs or [None]
        ]

    def publish_as(self, name: str, step: StepHandle, output: str) -> None:
        self.outputs.append(PublishedOutput(step=step.index, output=output, name=name))

    def get_artifact(self, ref: Ref) -> Artifact:
        """A job input's name, size and files, for choosing a shard count or naming a step."""
        if ref not in self.inputs:
            self.inputs[ref] = self._resolve(ref)
        return self.inputs[ref]

    def list_input_names(self, sources: Iterable[str | None]) -> list[str]:
        """Return the file name of each uploaded source, and the other sources as they are written."""
        return [
            self.get_artifact(Ref(source)).name if source.startswith(("artifact:", "job:")) else source
            for source in dict.fromkeys(filter(None, sources))
        ]

    def read_input(self, ref: Ref, path: str = "") -> bytes:
        """A small job input, or one file of a directory."""
        return self.artifacts.read(self.get_artifact(ref), path)
