"""The Python client. The same calls work embedded and against a gateway.

with Client() as client:
    job = client.run({"kind": "cohort-study", "table": patients, "mapping": "builtin:heart"})
    client.predict(job, new_patients)
"""

from bioinfuse.client.client import Client
from bioinfuse.client.errors import BioinfuseError, Refused, Unavailable
from bioinfuse.client.job import Job, JobFailed
from bioinfuse.client.progress import Step

__all__ = ["BioinfuseError", "Client", "Job", "JobFailed", "Refused", "Step", "Unavailable"]
