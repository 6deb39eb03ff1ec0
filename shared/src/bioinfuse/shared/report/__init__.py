"""Self-contained HTML pages from Jinja templates, with figures as inline SVG."""

from bioinfuse.shared.report.page import render_page

__all__ = ["render_page"]
