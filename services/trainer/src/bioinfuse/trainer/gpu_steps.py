"""Entry point of the `trainer-gpu` queue. Importing the step modules registers their step functions."""

from bioinfuse.trainer.pretraining import steps as pretraining_steps
from bioinfuse.trainer.qa import steps as qa_steps

__all__ = ["pretraining_steps", "qa_steps"]
