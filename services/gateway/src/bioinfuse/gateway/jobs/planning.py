"""Turns a job's spec into its record: resolves its inputs, and calls its canvas function."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from pydantic import ValidationError

from bioinfuse.gateway import canvases
from bioinfuse.gateway.credentials import Principal
from bioinfuse.gateway.jobs.artifact_access import ArtifactAccess
from bioinfuse.gateway.jobs.catalog import Catalog
from bioinfuse.gateway.plan import KINDS, Plan
from bioinfuse.shared.builtin import get_builtin_path
from bioinfuse.shared.contracts.base import JobSpec, Ref, find_refs
from bioinfuse.shared.errors import Conflict, InputError, NotFound
from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository
from bioinfuse.shared.runtime.jobs import RELEASE, JobRecord
from bioinfuse.shared.runtime.plugins import import_plugins, import_submodules
from bioinfuse.shared.runtime.settings import Settings

MAX_STEPS = 2000


class FieldError(InputError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(f"{field}: {message}")
        self.field, self.message = field, message


def load_kinds(settings: Settings) -> None:
    import_submodules(canvases)
    import_plugins(settings.plugins)


@cache
def _get_file_shapes(spec: type[JobSpec], field: str) -> set[str]:
    schema = spec.model_json_schema(by_alias=False)["properties"][field]
    return {option.get("x-file") for option in (schema, *schema.get("anyOf", []))}


@dataclass(frozen=True)
class Planner:
    artifacts: ArtifactRepository
    access: ArtifactAccess
    catalog: Catalog

    def resolve(self, ref: Ref, principal: Principal) -> Artifact:
        scheme, _, name = ref.partition(":")
        if scheme == "builtin":
            path = get_builtin_path(name)
            return self.access.add_file(path, path.name, principal, transient=True)
        if scheme == "job":
            job_id, _, output = name.partition("/")
            return self.get_output(job_id, output, principal)
        return self.access.get(name, principal)

    def get_output(self, job_id: str, name: str, principal: Principal) -> Artifact:
        job = self.catalog.get_view(job_id, principal)
        if job.state != "succeeded":
            raise Conflict(f"Job {job.id} has no outputs: its state is {job.state}.")
        if name not in job.outputs:
            raise NotFound(f"Job {job.id} has no output {name[:80]!a}. It has {', '.join(job.outputs)}.")
        try:
            return self.artifacts.get(job.outputs[name])
        except NotFound:
            raise NotFound(
                f"{name} is missing from the store. `bioinfuse retry {job.id}` repairs it."
            ) from None

    def plan_job(
        self,
        spec: JobSpec,
        job_id: str,
        principal: Principal,
        resolved_inputs: Mapping[str, str] | None = None,
    ) -> tuple[JobRecord, Plan]:
        """`resolved_inputs` maps references to the artifact ids that an earlier run resolved them to."""
        artifact_ids = resolved_inputs or {}
        plan = Plan(
            self.artifacts,
            lambda ref: (
                self.artifacts.get(artifact_ids[ref]) if ref in artifact_ids else self.resolve(ref, principal)
            ),
        )
        for field, value in spec:
            for ref in find_refs(value):
                try:
                    artifact = plan.get_artifact(ref)
                except (NotFound, Conflict, InputError) as error:
                    raise FieldError(field, str(error)) from None
                shapes = _get_file_shapes(type(spec), field)
                if "table" not in shapes and artifact.is_directory != bool(shapes & {"folder", "model"}):
                    actual, expected = (
                        ("a folder", "files") if artifact.is_directory else ("a file", "a model's folder")
                    )
                    raise FieldError(field, f"{artifact.name} is {actual}, and this field takes {expected}.")
        KINDS[spec.kind][1](spec, plan)
        if len(plan.steps) > MAX_STEPS:
            raise InputError(
                f"This job would take {len(plan.steps)} steps, and the limit is {MAX_STEPS}. Split it."
            )
        job = JobRecord(
            id=job_id,
            kind=spec.kind,
            name=spec.name,
            owner=principal.name,
            timeout_minutes=spec.timeout_minutes,
            created=time.time(),
            spec=spec.model_dump(mode="json", by_alias=True),
            inputs={ref: artifact.id for ref, artifact in plan.inputs.items()},
            input_names={ref: artifact.name for ref, artifact in plan.inputs.items()},
            steps=plan.steps,
            outputs=plan.outputs,
            release=RELEASE,
        )
        return job, plan

    def replan(self, job: JobRecord) -> JobRecord:
        """Plan a stored job again from its spec, since task names and parameters change between releases."""
        try:
            spec = KINDS[job.kind][0].model_validate(job.spec)
        except KeyError:
            raise InputError(f'No plugin in BIOINFUSE_PLUGINS registers the kind "{job.kind}".') from None
        except ValidationError as error:
            first = error.errors()[0]
            raise FieldError(".".join(map(str, first["loc"])) or "spec", first["msg"]) from None
        planned, _ = self.plan_job(spec, job.id, Principal(job.owner), job.inputs)
        return job.model_copy(
            update={
                name: getattr(planned, name)
                for name in ("inputs", "input_names", "steps", "outputs", "release")
            }
        )

    def check_inputs(self, plan: Plan) -> None:
        for artifact in plan.inputs.values():
            if not self.artifacts.is_complete(artifact):
                raise InputError(f"The bytes of {artifact.name} are no longer in the store. Upload it again.")
