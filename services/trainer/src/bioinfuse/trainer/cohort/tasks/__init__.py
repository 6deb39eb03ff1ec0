"""The prediction tasks: binary, multiclass and survival."""

from bioinfuse.shared.cohort.schema import OutcomeType
from bioinfuse.trainer.cohort.tasks.base import PredictionTask, Records
from bioinfuse.trainer.cohort.tasks.binary import BinaryTask
from bioinfuse.trainer.cohort.tasks.multiclass import MulticlassTask
from bioinfuse.trainer.cohort.tasks.survival import SurvivalTask

TASKS: dict[OutcomeType, type[PredictionTask]] = {
    "binary": BinaryTask,
    "multiclass": MulticlassTask,
    "survival": SurvivalTask,
}

__all__ = ["TASKS", "PredictionTask", "Records"]
