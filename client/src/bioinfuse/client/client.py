"""The client: submits jobs, finds them, and asks models."""

import json
import os
import re
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from bioinfuse.client.backup import restore_backup, write_backup
from bioinfuse.client.errors import Refused, Unavailable
from bioinfuse.client.http import Http
from bioinfuse.client.job import Job, read_csv
from bioinfuse.client.job_files import expand_paths, get_file_fields, is_reference, locate_file, read_job_file
from bioinfuse.client.launchers import load_launcher
from bioinfuse.client.transfer import download_artifact, upload_bytes, upload_path

if TYPE_CHECKING:
    from pandas import DataFrame

Spec = Mapping[str, Any] | str | Path
MAX_ONLINE_PREDICTION_BYTES = 2**18


class Client:
    """Talks to the gateway at `url` (default: `BIOINFUSE_URL`) or, with none, runs jobs in this process.

    Embedded, jobs are stored under `home` (default: `BIOINFUSE_HOME`) and run only while the client is open.
    With `working=False` they are only stored, for a `bioinfuse serve` on the same directory to run.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        home: str | Path | None = None,
        working: bool = True,
    ) -> None:
        url = url or (None if home else os.environ.get("BIOINFUSE_URL"))
        self.embedded = not url
        resources = ExitStack()
        if not url:
            with load_launcher("embedded", "all") as run_embedded_gateway:
                url, api_key = resources.enter_context(
                    run_embedded_gateway(Path(home) if home else None, working)
                )
        self._http = Http(url or "", api_key or os.environ.get("BIOINFUSE_API_KEY"), embedded=self.embedded)
        resources.callback(self._http.close)
        self._close = resources.close
        # Python waits for running steps before its usual exit handlers, so this must come earlier.
        threading._register_atexit(self._close)  # type: ignore[attr-defined]

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def upload(self, data: str | Path | DataFrame) -> str:
        """Store a file, a DataFrame or a directory (kept until deleted), and return its `artifact:ID`."""
        return self._upload_source(data, Path(), "table", keep=True)

    def submit(self, spec: Spec, *, idempotency_key: str | None = None) -> Job:
        """Upload the files that a job names, and start it. `spec` is a job file's path, or a dict.

        A file field takes a path, a DataFrame, `job.output(name)`, `builtin:NAME` or `artifact:ID`.
        """
        headers = {"Idempotency-Key": quote(idempotency_key or uuid.uuid4().hex)}
        prepared = self._prepare_spec(spec)
        try:
            return Job(self._http, self._http.json("POST", "/v1/jobs", json=prepared, headers=headers))
        except Refused as error:
            if "There is no artifact" not in str(error):
                raise
        # A concurrent job with the same file has taken over this job's upload, and has been deleted since.
        return Job(
            self._http, self._http.json("POST", "/v1/jobs", json=self._prepare_spec(spec), headers=headers)
        )

    def run(self, spec: Spec, *, progress: bool = True) -> Job:
        """Submit a job and wait for it to succeed."""
        return self.submit(spec).wait(progress=progress)

    def validate(self, spec: Spec) -> list[str]:
        """Check a job without starting it, and return the names of its steps."""
        plan = self._http.json(
            "POST", "/v1/jobs", json=self._prepare_spec(spec), params={"validate_only": True}
        )
        return [step["name"] for step in plan["steps"]]

    def job(self, job_id: str) -> Job:
        return Job(self._http, self._http.json("GET", f"/v1/jobs/{_encode_path_segment(job_id)}"))

    def jobs(self, *, state: str | None = None, kind: str | None = None) -> Iterator[Job]:
        """Newest first, fetched a page at a time."""
        query = {name: value for name, value in {"state": state, "kind": kind}.items() if value}
        while True:
            page = self._http.json("GET", "/v1/jobs", params=query)
            yield from (Job(self._http, job) for job in page["jobs"])
            if not page["next_page_token"]:
                return
            query["page_token"] = page["next_page_token"]

    def predict(
        self,
        model: Job | str | Path,
        data: DataFrame | Path | str | Mapping[str, Any] | Sequence[Mapping[str, Any]],
    ) -> DataFrame:
        """A model's predictions for a DataFrame, a file, a text, or one or more dicts.

        Small inputs are answered at once by a warm model. Larger or slower ones become a `predict` job.
        """
        model_ref = self.resolve_model_reference(model)
        if isinstance(data, str) and _is_file_name(data):
            data = Path(data)
        if isinstance(data, Path):
            if locate_file(data, Path()).is_dir() or data.stat().st_size > MAX_ONLINE_PREDICTION_BYTES:
                return self.run({"kind": "predict", "model": model_ref, "data": data}).table()
            name, body = data.name, data.read_bytes()
        elif isinstance(data, str):
            name, body = "data.txt", data.encode()
        elif isinstance(data, Mapping | Sequence):
            name, body = "data.json", json.dumps(data, default=_encode_json_value).encode()
        else:
            name, body = "data.csv", _encode_csv(data)
        if len(body) <= MAX_ONLINE_PREDICTION_BYTES:
            path = f"/v1/models/{_encode_path_segment(model_ref.removesuffix('/model'))}/predict"
            options = {"params": {"name": name}, "content": body, "headers": {"Accept": "text/csv"}}
            with suppress(Unavailable):
                return read_csv(self._http.request("POST", path, **options).content)
        data_ref = f"artifact:{upload_bytes(self._http, name, body)}"
        return self.run({"kind": "predict", "model": model_ref, "data": data_ref}).table()

    def resolve_model_reference(self, model: Job | str | Path) -> str:
        """Resolve a model given as its job, its directory, its job's output directory or an id."""
        if isinstance(model, Job):
            return f"artifact:{model.outputs['model']}" if "model" in model.outputs else model.output("model")
        if (
            isinstance(model, str)
            and re.fullmatch("[0-9a-f]{16}|[0-9a-f]{32}", model)
            and not Path(model).exists()
        ):
            return f"job:{model}/model" if len(model) == 16 else f"artifact:{model}"
        if (
            not is_reference(model)
            and (Path(model) / "job.json").is_file()
            and (Path(model) / "model").is_dir()
        ):
            model = Path(model) / "model"
        return self._upload_source(model, Path(), "model")

    def artifact(self, artifact_id: str) -> dict[str, Any]:
        """An artifact's files, what made it (`made_by`), and its ancestors (`lineage`)."""
        return dict(self._http.json("GET", f"/v1/artifacts/{_encode_path_segment(artifact_id)}"))

    def download(self, artifact_id: str, target: str | Path) -> Path:
        download_artifact(self._http, _encode_path_segment(artifact_id), Path(target))
        return Path(target)

    def delete(self, identifier: str) -> None:
        """Delete a finished job, or release an upload (`artifact:ID`). `gc` then frees the data."""
        resource = "artifacts" if identifier.startswith("artifact:") else "jobs"
        self._http.request("DELETE", f"/v1/{resource}/{_encode_path_segment(identifier)}")

    def demos(self) -> dict[str, dict[str, Any]]:
        return dict(self._http.json("GET", "/v1/demos"))

    def queues(self) -> list[dict[str, Any]]:
        return list(self._http.json("GET", "/v1/queues")["queues"])

    def gc(self) -> dict[str, int]:
        """Free what nothing needs, and return how many `objects` and `bytes` that was."""
        return dict(self._http.request("POST", "/v1/gc", timeout=None).json())

    def backup(self, directory: str | Path) -> dict[str, Any]:
        """Copy the store to `directory`. Return counts of `jobs`, `files` and `bytes`, and the `problems`."""
        return write_backup(self._http, Path(directory))

    def restore(self, directory: str | Path) -> dict[str, int]:
        """Add a backup to the store. Return the counts of restored `jobs` and of `existing_jobs`."""
        return restore_backup(self._http, Path(directory))

    def verify(self) -> dict[str, Any]:
        """Check every stored file's hash, and return what `backup` does."""
        return dict(self._http.request("POST", "/v1/verify", timeout=None).json())

    def create_key(self, name: str, *, admin: bool = False) -> str:
        return str(self._http.request("POST", "/v1/keys", json={"name": name, "admin": admin}).json()["key"])

    def list_keys(self) -> list[dict[str, Any]]:
        return list(self._http.json("GET", "/v1/keys"))

    def revoke_key(self, name: str) -> None:
        self._http.request("DELETE", f"/v1/keys/{_encode_path_segment(name)}")

    def _prepare_spec(self, spec: Spec) -> Any:
        base = Path()
        if isinstance(spec, str | Path):
            base, spec = Path(spec).parent, read_job_file(Path(spec))
        prepared = dict(spec)
        if isinstance(kind := spec.get("kind"), str) and kind:
            for field, shape in get_file_fields(
                self._http.json("GET", f"/v1/kinds/{_encode_path_segment(kind)}")["json_schema"]
            ).items():
                try:
                    if not isinstance(spec.get(field), bool | None):
                        prepared[field] = self._upload_field(spec[field], shape, base, field)
                except Refused as error:
                    raise Refused(f"{field}: {error}", error.status, {field: str(error)}) from None
        try:
            return json.loads(json.dumps(prepared, default=_encode_json_value, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise Refused(f"The job cannot be sent as JSON: {error}.") from None

    def _upload_field(self, value: Any, shape: str, base: Path, field: str) -> Any:
        if shape == "model" and isinstance(value, list | tuple):
            return [self._upload_field(item, shape, base, field) for item in value]
        if shape == "model" and isinstance(value, str) and not (base / Path(value).expanduser()).exists():
            return value  # a hub name, or a reference
        if shape == "one" and isinstance(value, str | Path) and value and (base / value).is_dir():
            raise Refused(f"{base / value} is a directory, and this field takes one file.")
        if shape in ("one", "table", "folder", "model"):
            return self._upload_source(value, base, field)
        if shape == "named" and isinstance(value, Mapping):
            return {str(name): self._upload_source(item, base, field) for name, item in value.items()}
        items: list[Any] = []
        for item in value if isinstance(value, list | tuple) else [value]:
            items += (
                expand_paths(item, base)
                if isinstance(item, str | Path) and not is_reference(item)
                else [item]
            )
        sources = [self._upload_source(item, Path(), field) for item in items]
        if shape == "many":
            return sources
        named = {
            re.split("[:/]", str(item))[-1].split(".")[0]: source
            for item, source in zip(items, sources, strict=True)
        }
        if len(named) < len(sources):
            raise Refused(
                "two of the files have the same name. Name each, as in {first: a/x.owl, second: b/x.owl}."
            )
        return named

    def _upload_source(self, value: Any, base: Path, name: str, *, keep: bool = False) -> str:
        if is_reference(value):
            return str(value)
        if isinstance(value, Job):
            return value.output("model")
        if isinstance(value, str | Path) and value != "":
            return f"artifact:{upload_path(self._http, locate_file(value, base), keep=keep)}"
        if hasattr(value, "to_csv"):
            return f"artifact:{upload_bytes(self._http, f'{name}.csv', _encode_csv(value), keep=keep)}"
        raise Refused(f"expected one file, and found {value!r:.80}.")


def _is_file_name(text: str) -> bool:
    """A string such as `new.csv` is a file name and not text to score, even if the file is missing."""
    return bool(re.fullmatch(r"\S+\.[A-Za-z]\w*", text)) or os.path.isfile(text)  # noqa: PTH113 (never raises)


def _encode_csv(frame: DataFrame) -> bytes:
    """The index is a column only if it has a name."""
    return str(
        frame.to_csv(index=any(name and name not in frame.columns for name in frame.index.names))
    ).encode()


def _encode_json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not text, a number or a list")


def _encode_path_segment(identifier: str) -> str:
    return quote(identifier.removeprefix("artifact:").removeprefix("job:"), safe="") or "-"
