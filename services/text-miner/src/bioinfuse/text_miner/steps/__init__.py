"""The text-miner's steps. Their libraries are imported lazily, so that a worker starts quickly."""

from bioinfuse.text_miner.steps import (
    checking,
    fetching,
    fine_tuning,
    mining,
    networks,
    reading,
    reporting,
    training,
)

__all__ = ["checking", "fetching", "fine_tuning", "mining", "networks", "reading", "reporting", "training"]
