"""Renders a study as an HTML report and as a Markdown summary."""

from bioinfuse.trainer.cohort.report.html import render_report
from bioinfuse.trainer.cohort.report.markdown import render_recalibration, render_summary

__all__ = ["render_recalibration", "render_report", "render_summary"]
