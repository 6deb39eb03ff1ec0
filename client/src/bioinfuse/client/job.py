"""The client's view of a job."""

import io
import json
import time
from collections.abc import Iterator
from dataclasses import fields
from html import escape
from pathlib import Path
from string import Template
from typing import Any, Self

import httpx
lazy import pandas as pd

from bioinfuse.client.errors import BioinfuseError, Refused, Unavailable
from bioinfuse.client.http import RETRY_SECONDS, Http, retry_while_unavailable
from bioinfuse.client.progress import Progress, Step
from bioinfuse.client.transfer import download_artifact, join_safely, read_download_record

FINISHED = ("succeeded", "failed", "canceled")
# How long `wait` keeps trying while the gateway cannot be reached.
OUTAGE_SECONDS = 600.0
READ_TIMEOUT_SECONDS = 30.0
TEXT_COLUMNS = ("id", "document", "gene_a", "gene_b", "answer")


class JobFailed(BioinfuseError):
    """The job failed or was canceled."""

    def __init__(self, job: Job) -> None:
        super().__init__(job.error or f"Job {job.id} was canceled.")
        self.job = job


def read_csv(data: bytes) -> pd.DataFrame:
    """Read a CSV output with identifiers as strings, and with `NA` as a value instead of null."""
    text = dict.fromkeys(TEXT_COLUMNS, str)
    frame = pd.read_csv(io.BytesIO(data), dtype=text, keep_default_na=False, na_values=[""])
    return frame.replace(r"^'(?=\s*[=+@-])", "", regex=True)  # removes the spreadsheet formula escape


class Job:
    """`json` is the gateway's latest response, which `refresh` and `wait` update."""

    def __init__(self, http: Http, json: dict[str, Any]) -> None:
        self.json = json
        self.id: str = json["id"]
        self.kind: str = json["kind"]
        self.name: str | None = json.get("name")
        self._http = http
        self._path = f"/v1/jobs/{self.id}"

    @property
    def state(self) -> str:
        return str(self.json["state"])

    @property
    def error(self) -> str | None:
        return str(self.json["error"]) if self.json["error"] else None

    @property
    def steps(self) -> list[Step]:
        return [Step(*(step[field.name] for field in fields(Step))) for step in self.json["steps"]]

    @property
    def progress(self) -> float:
        return sum(step.progress for step in self.steps) / len(self.json["steps"])

    @property
    def outputs(self) -> dict[str, str]:
        """The artifact id of each output."""
        return dict(self.json["outputs"])

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(json.loads(self.read("metrics.json")))

    def refresh(self) -> Self:
        self.json = self._http.json("GET", self._path)
        return self

    def wait(self, *, progress: bool = True, timeout: float | None = None) -> Self:
        """Block until the job has succeeded, through dropped connections. Else raise `JobFailed`."""
        start_time = time.monotonic()
        if self._http.embedded:  # a job whose process has ended would never finish
            self._http.request("POST", f"{self._path}/resume")
        bar = Progress(self.kind) if progress else None
        try:
            for _ in self._follow_events(min(timeout or READ_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS)):
                if bar:
                    bar.show(self.steps, self.state, self.progress)
                if (
                    timeout is not None
                    and self.state not in FINISHED
                    and time.monotonic() - start_time > timeout
                ):
                    raise TimeoutError(
                        f"Job {self.id} is still {self.state} after {timeout:g} s. It continues to run."
                    )
        finally:
            if bar:
                bar.close()
        if self.state != "succeeded":
            raise JobFailed(self)
        return self

    def _follow_events(self, read_timeout: float) -> Iterator[None]:
        last_event_time = time.monotonic()
        while True:
            try:
                with self._http.stream(
                    "GET", f"{self._path}/events", timeout=httpx.Timeout(read_timeout, connect=5)
                ) as events:
                    for line in events.iter_lines():
                        last_event_time = time.monotonic()
                        if line.startswith("data:"):
                            self.json = json.loads(line.removeprefix("data:"))
                        yield
                        if self.state in FINISHED and line.startswith("data:"):
                            return
            except Unavailable:
                if time.monotonic() - last_event_time > OUTAGE_SECONDS:
                    raise
            time.sleep(0.5)
            yield

    def output(self, name: str) -> str:
        """A reference to an output, for a file field of another job."""
        return f"job:{self.id}/{name}"

    def read(self, name: str) -> bytes:
        return retry_while_unavailable(
            lambda: self._http.request("GET", f"{self._path}/outputs/{name}"), RETRY_SECONDS
        ).content

    def table(self, name: str = "predictions.csv") -> pd.DataFrame:
        """A CSV or Parquet output as a pandas DataFrame."""
        if not name.endswith(".parquet"):
            return read_csv(self.read(name))

        return pd.read_parquet(io.BytesIO(self.read(name)))

    def download(self, folder: str | Path) -> Path:
        """Write the outputs and `job.json`, whose `files` lists the files that downloads have written there.

        A previous download's files are deleted if this job has the same kind or an output of the same name.
        """
        directory, written = Path(folder), []
        previous_record = read_download_record(directory)
        try:
            directory.mkdir(parents=True, exist_ok=True)
            for name, artifact_id in self.outputs.items():
                paths = download_artifact(self._http, artifact_id, join_safely(directory, name))
                written += [path.relative_to(directory).as_posix() for path in paths]
            same_kind = self.state == "succeeded" and previous_record.get("kind") == self.kind
            for path in sorted(set(previous_record.get("files", [])) - set(written)):
                if same_kind or path.partition("/")[0] in self.outputs:
                    join_safely(directory, path).unlink(missing_ok=True)
                else:
                    written.append(path)
            record = json.dumps(self.json | {"files": written}, indent=2)
            (directory / "job.json").write_text(f"{record}\n", encoding="utf-8")
        except OSError as error:
            raise Refused(
                f"Cannot write job {self.id} to {directory}: {error.strerror}. Its outputs are still stored."
            ) from None
        return directory

    def logs(self) -> list[dict[str, str]]:
        """Each line has a `time`, a `step` and its `text`."""
        return list(self._http.json("GET", f"{self._path}/logs"))

    def cancel(self) -> Self:
        self.json = self._http.json("POST", f"{self._path}/cancel")
        return self

    def retry(self) -> Self:
        self.json = self._http.request("POST", f"{self._path}/retry").json()
        return self

    def delete(self) -> None:
        self._http.request("DELETE", self._path)

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.kind} {self.state}>"

    def _repr_html_(self) -> str:
        page, row = Path(__file__).with_name("job.html").read_text(encoding="utf-8").split("\n\n")

        def render_template(template: str, **values: object) -> str:
            return Template(template).safe_substitute(
                {name: escape(str(value)) for name, value in values.items()}
            )

        rows = "".join(
            render_template(row, **vars(step), duration=step.duration_label) for step in self.steps
        )
        head, _, tail = page.partition("$rows")
        values = {"id": self.id, "kind": self.kind, "state": self.state, "error": self.error or ""}
        return render_template(head, **values, outputs=", ".join(self.outputs) or "none yet") + rows + tail
