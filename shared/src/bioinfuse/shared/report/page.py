"""Render a template that extends `base.html`."""

import math
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def render_page(template: Path, **values: object) -> str:
    """Return the page's HTML. Every value is escaped, except figures from `figures.render_svg`."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        score=lambda value, digits=3: _format_number(value, f".{digits}f"),
        signed=lambda value, digits=3: _format_number(value, f"+z.{digits}f"),
        percent=lambda value, digits=0: _format_number(value, f".{digits}%"),
        thousands=lambda value: _format_number(value, ",.0f"),
    )
    return environment.get_template(template.name).render(values)


def _format_number(value: float | None, format_spec: str) -> str:
    return "–" if value is None or math.isnan(value) else format(value, format_spec).replace("-", "−")
