"""Pieces of a `summary.md`, in which users' names stay text, in Markdown and in a terminal."""

import re
from collections.abc import Iterable


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|]|\b_|_\b)", r"\\\1", re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))


def format_bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {escape_markdown(item)}" for item in items)
