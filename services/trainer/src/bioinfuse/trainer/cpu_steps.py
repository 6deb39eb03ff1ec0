"""Registers the steps of the `trainer` queue."""

from bioinfuse.trainer import input_checks
from bioinfuse.trainer.cohort import checks, steps
from bioinfuse.trainer.qa import cpu_steps as question_steps
from bioinfuse.trainer.qa import input_checks as language_checks

__all__ = ["checks", "input_checks", "language_checks", "question_steps", "steps"]
