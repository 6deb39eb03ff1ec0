"""Online (synchronous) predictions. They create no job, and their data is deleted after the response."""

import threading
from typing import Any, Literal

from pydantic import BaseModel

from bioinfuse.shared.errors import UserFacingError
from bioinfuse.shared.runtime.attempt import WorkerContext
from bioinfuse.shared.runtime.jobs import PlannedStep
from bioinfuse.shared.runtime.runners import get_input_directory
from bioinfuse.shared.runtime.scratch import create_scratch_directory

DATA_REF = "artifact:data"
RESPONSE_FILES = ("predictions.csv", "response.json")
TIMEOUT_SECONDS = 120.0

PredictionStatus = Literal["answered", "refused", "failed"]


class PredictionRequest(BaseModel, frozen=True):
    """The broker message. The input data and the response or error are exchanged through the store."""

    id: str
    name: str
    step: PlannedStep
    inputs: dict[str, str]

    @property
    def data_key(self) -> str:
        return f"instant/{self.id}.in"

    @property
    def response_key(self) -> str:
        return f"instant/{self.id}.out"


def run_prediction(context: WorkerContext, request: PredictionRequest) -> PredictionStatus:
    store = context.artifacts.store
    inputs = {ref: context.artifacts.get_cached(artifact_id) for ref, artifact_id in request.inputs.items()}
    digests = {DATA_REF: request.id} | {ref: artifact.digest for ref, artifact in inputs.items()}

    def handle_message(message: dict[str, Any]) -> str | None:
        if message["type"] != "path":
            return None
        input_directory = get_input_directory(directory, digests[message["ref"]])
        if message["ref"] != DATA_REF:
            return str(context.artifacts.fetch(inputs[message["ref"]], input_directory))
        input_directory.mkdir(parents=True, exist_ok=True)
        (input_directory / request.name).write_bytes(store.read(request.data_key))
        return str(input_directory / request.name)

    try:
        with (
            create_scratch_directory() as directory,
            context.runners.acquire(f"{request.step.queue}-predict") as runner,
        ):
            timer = threading.Timer(TIMEOUT_SECONDS, runner.kill)
            timer.daemon = True
            timer.start()
            try:
                outcome = runner.run(request.step, digests, directory, handle_message)
            finally:
                timer.cancel()
            if outcome.state == "succeeded":
                paths = (directory / "out" / name for name in RESPONSE_FILES)  # a validation step writes none
                store.write(
                    request.response_key, next((path.read_bytes() for path in paths if path.exists()), b"")
                )
                return "answered"
    except UserFacingError as error:
        store.write(request.response_key, str(error).encode())
        return "failed"
    crashed = outcome.state == "crashed"
    message = f"The step's process died ({outcome.error})." if crashed else outcome.error or ""
    store.write(request.response_key, message.encode())
    return "failed" if crashed or outcome.trace else "refused"
