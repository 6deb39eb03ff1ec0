"""Loads the server launchers through entry points, if the server extras are installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from bioinfuse.client.errors import Refused


@contextmanager
def load_launcher(name: str, extra: str) -> Iterator[Any]:
    """Yield the launcher `name`, converting its user-facing and settings errors to `Refused`."""
    try:
        yield metadata.entry_points(group="bioinfuse.launchers")[name].load()
    except ModuleNotFoundError as error:
        remote = ", or set BIOINFUSE_URL to use a gateway" if name == "embedded" else ""
        raise Refused(f'This needs {error.name}. Run: pip install "bioinfuse[{extra}]"{remote}.') from None
    except Exception as error:
        if getattr(error, "user_facing", False):
            raise Refused(str(error)) from None
        if getattr(error, "title", "") == "Settings":
            messages = (f"BIOINFUSE_{str(item['loc'][0]).upper()}: {item['msg']}" for item in error.errors())  # type: ignore[attr-defined]
            raise Refused("\n".join(messages)) from None
        raise
