"""Sends a prediction or a validation step to a worker and waits for the response."""

import threading
import time
import uuid
from contextlib import suppress

from celery import states

from bioinfuse.shared.errors import InputError, StoreError
from bioinfuse.shared.runtime.broker import PREDICT_TASK
from bioinfuse.shared.runtime.dispatch import Dispatcher, Unavailable
from bioinfuse.shared.runtime.jobs import PlannedStep
from bioinfuse.shared.runtime.online_prediction import DATA_REF, TIMEOUT_SECONDS, PredictionRequest
from bioinfuse.shared.runtime.queues import get_prediction_queue
from bioinfuse.shared.runtime.store import Store

NO_WORKER_SECONDS = 5.0


def run_online_step(
    store: Store,
    dispatcher: Dispatcher,
    step: PlannedStep,
    inputs: dict[str, str],
    name: str = "",
    data: bytes = b"",
) -> bytes:
    """Run `step` on an online queue and return its response file. `data` is its input `DATA_REF`."""
    request = PredictionRequest(id=uuid.uuid4().hex, name=name, step=step, inputs=inputs)
    if DATA_REF in step.inputs:
        store.write(request.data_key, data)
    try:
        status = _send_and_wait(dispatcher, request)
        response = store.read(request.response_key)
    finally:
        threading.Thread(target=_delete_request_data, args=(store, request), daemon=False).start()
    if status == "answered":
        return response
    raise (InputError if status == "refused" else Unavailable)(response.decode())


def _delete_request_data(store: Store, request: PredictionRequest) -> None:
    """Delete the request's objects in the background. `gc` collects any that remain."""
    with suppress(StoreError):
        for key in (request.data_key, request.response_key):
            store.delete(key)


def _send_and_wait(dispatcher: Dispatcher, request: PredictionRequest) -> str:
    queue = get_prediction_queue(request.step.queue)
    start_time = time.monotonic()
    with dispatcher.translate_broker_errors():
        dispatcher.send_task(
            PREDICT_TASK,
            queue,
            request.id,
            args=[request.model_dump()],
            argsrepr=f"({request.step.task!r},)",
            expires=TIMEOUT_SECONDS,
        )
        backend = dispatcher.app.backend
        while (result := backend.get_task_meta(request.id, cache=False))["status"] not in states.READY_STATES:
            elapsed = time.monotonic() - start_time
            if elapsed > TIMEOUT_SECONDS:
                raise Unavailable(f"No response within {TIMEOUT_SECONDS:.0f} s. Submit a job instead.")
            if elapsed > NO_WORKER_SECONDS and not dispatcher.read_queues()[queue].workers:
                raise Unavailable(f"No worker consumes the {queue} queue. Start one, or submit a job.")
            time.sleep(min(max(elapsed / 20, 0.001), 0.25))
        backend.forget(request.id)
    if result["status"] != states.SUCCESS:
        raise Unavailable("The worker failed. Try again; its log has the cause.")
    return str(result["result"])
