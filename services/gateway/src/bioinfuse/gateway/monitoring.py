"""Prometheus metrics. Labels hold routes, kinds and queues, and never anything a user sent."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Histogram(
    "bioinfuse_http_request_seconds", "Time to the start of the response.", ["method", "route", "status"]
)
JOBS_SUBMITTED = Counter("bioinfuse_jobs_submitted", "Jobs that this gateway accepted.", ["kind"])
JOBS_FINISHED = Counter("bioinfuse_jobs_finished", "Jobs that this gateway saw finish.", ["kind", "state"])
JOBS_RECOVERED = Counter("bioinfuse_jobs_recovered", "Unfinished jobs whose canvas was sent again.")
JOBS_ACTIVE = Gauge("bioinfuse_jobs_active", "Jobs that are queued or running.")
QUEUE_STEPS = Gauge("bioinfuse_queue_steps", "Steps on a queue.", ["queue", "state"])
QUEUE_WORKERS = Gauge("bioinfuse_queue_workers", "Workers that take from a queue.", ["queue"])
