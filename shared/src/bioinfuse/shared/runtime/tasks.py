"""The Celery tasks: one per step contract, so that Flower shows each by name, and one for predictions."""

from collections.abc import Callable, Iterator
from typing import Any

from celery import Celery, Task
from celery.exceptions import Ignore, Reject

from bioinfuse.shared import contracts
from bioinfuse.shared.contracts.base import Step
from bioinfuse.shared.errors import Interrupted
from bioinfuse.shared.runtime.artifacts import ArtifactRepository
from bioinfuse.shared.runtime.attempt import StopFlag, WorkerContext
from bioinfuse.shared.runtime.broker import PREDICT_TASK
from bioinfuse.shared.runtime.dispatch import Dispatcher
from bioinfuse.shared.runtime.jobs import JobRepository, StepId
from bioinfuse.shared.runtime.online_prediction import PredictionRequest, run_prediction
from bioinfuse.shared.runtime.plugins import import_plugins, import_submodules
from bioinfuse.shared.runtime.runners import RunnerPool
from bioinfuse.shared.runtime.scheduler import Scheduler
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.steps import RunEnded, StepFailed, run_step
from bioinfuse.shared.runtime.store import Store


def create_worker_context(
    settings: Settings, store: Store, dispatcher: Dispatcher, stopping: StopFlag
) -> WorkerContext:
    artifacts, jobs = ArtifactRepository(store), JobRepository(store, dispatcher.notify_change)
    scheduler = Scheduler(artifacts, jobs, dispatcher, settings.plugins)
    return WorkerContext(settings, artifacts, jobs, scheduler, RunnerPool(settings), stopping)


def register_tasks(app: Celery, settings: Settings, get_context: Callable[[], WorkerContext]) -> None:
    import_plugins(settings.plugins)

    def run_step_task(task: Task, job: str, run: int, step: int) -> str:
        try:
            return run_step(get_context(), StepId(job, run, step))
        except RunEnded:
            task.send_event("task-revoked", terminated=False, signum=None, expired=False, retry=False)
            raise Ignore from None
        except Interrupted:
            raise Reject("the worker is shutting down", requeue=True) from None

    def run_prediction_task(request: dict[str, Any]) -> str:
        return run_prediction(get_context(), PredictionRequest.model_validate(request))

    for name in {contract.get_task_name() for contract in list_contracts()}:
        app.task(name=name, bind=True, shared=False, ignore_result=True, throws=(StepFailed,))(run_step_task)
    app.task(name=PREDICT_TASK, shared=False, acks_late=False)(run_prediction_task)


def list_contracts() -> list[type[Step]]:
    import_submodules(contracts)
    return [contract for contract in _list_subclasses(Step) if hasattr(contract, "queue")]


def _list_subclasses(base: type[Step]) -> Iterator[type[Step]]:
    for contract in base.__subclasses__():
        yield contract
        yield from _list_subclasses(contract)
