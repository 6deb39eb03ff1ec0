"""Server logging: one JSON object per line on standard error."""

import json
import logging
import traceback
from datetime import UTC, datetime

FIELDS = ("job", "step", "method", "route", "status", "seconds")


def format_traceback(error: BaseException) -> str:
    """Format a traceback without the exception's message, which can quote patient data."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{field: getattr(record, field) for field in FIELDS if hasattr(record, field)},
        }
        if record.exc_info and record.exc_info[1]:
            line["traceback"] = format_traceback(record.exc_info[1])
        return json.dumps(line)


def configure_json_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bioinfuse").setLevel(logging.INFO)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    logging.getLogger("celery.app.trace").setLevel(logging.ERROR)
    logging.captureWarnings(True)
