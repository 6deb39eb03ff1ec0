"""The mapping between services and their queues."""

SERVICES: dict[str, tuple[str, ...]] = {
    "kg-builder": ("kg-builder",),
    "embedder": ("embedder",),
    "text-miner": ("text-miner", "text-miner-predict"),
    "corpus-gen": ("corpus-gen",),
    "trainer": ("trainer", "trainer-gpu", "trainer-predict"),
}
GPU_QUEUE = "trainer-gpu"
# Its optional worker runs any service's steps, for a job whose own queue is occupied by other jobs.
OVERFLOW_QUEUE = "overflow"
QUEUES: dict[str, str] = {queue: service for service, queues in SERVICES.items() for queue in queues}


def get_prediction_queue(queue: str) -> str:
    """Return the queue for online predictions of the service that consumes `queue`."""
    return f"{QUEUES[queue]}-predict"
