import csv

from bioinfuse.shared.io.csv_output import write_csv
from bioinfuse.shared.io.markdown_output import format_bullets
from bioinfuse.shared.report import render_page
from bioinfuse.shared.report.figures import render_svg


def test_text_is_escaped_in_pages_and_figures(tmp_path):
    text = '<b>"$x^$"</b>'
    template = tmp_path / "page.html"
    template.write_text('{% extends "base.html" %}{% block content %}{{ text }}{{ drawing }}{% endblock %}')
    page = render_page(template, text=text, drawing=render_svg(lambda axes: axes.set_title(text), text))
    assert "<svg" in page
    assert "<b>" not in page
    assert page.count("&lt;b&gt;") == 3


def test_formulas_are_escaped_in_csv(tmp_path):
    write_csv(tmp_path / "t.csv", ["=a"], [["=1+1"], [" @x"], ["-2+3"], ["-2.5"], [-1], ["a=b"]])
    cells = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text().splitlines())]
    assert cells == ["'=a", "'=1+1", "' @x", "'-2+3", "-2.5", "-1", "a=b"]


def test_text_is_escaped_in_markdown():
    assert format_bullets(["[a](b)\x1b<i>", "max_hr"]) == "- \\[a\\](b) \\<i\\>\n- max_hr"
