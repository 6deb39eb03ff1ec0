"""Rendering of the Markdown templates: job summaries and model cards."""

from pathlib import Path

import jinja2

from bioinfuse.shared.io.markdown_output import escape_markdown

TEMPLATE_DIRECTORY = Path(__file__).parent


def render_markdown(template: Path, **variables: object) -> str:
    """Render `template`, which may include the templates in TEMPLATE_DIRECTORY."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATE_DIRECTORY]),
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(
        escape_markdown=escape_markdown, percent="{:.1%}".format, thousands="{:,}".format
    )
    return environment.get_template(template.name).render(variables) + "\n"
