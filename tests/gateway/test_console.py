"""The console's main paths, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from bioinfuse.shared.builtin import get_builtin_path
from tests.support.browser import KEY, get_state_badge, open_console
from tests.support.fixtures import serve_test_gateway
from tests.support.tiny_bert import write_tiny_model

A4_PRINTABLE_PIXELS = 703
MARKUP = "<data id=planted>x"


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with serve_test_gateway(
        tmp_path_factory.mktemp("console"), api_key=KEY, flower_url="http://127.0.0.1:1"
    ) as gateway:
        yield gateway


@pytest.fixture
def page(browser, gateway):
    with open_console(browser, gateway.url) as page:
        yield page


def test_signing_out_and_a_wrong_key(page):
    assert KEY not in str(page.context.storage_state())
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not one of this gateway's API keys")


def test_every_kind_has_a_form_and_every_demo_a_button(page, gateway):
    page.get_by_role("navigation").get_by_text("New job").click()
    expect(page.get_by_role("button", name="demo")).to_have_count(3)
    for kind in page.request.get("/v1/kinds").json():
        page.goto(f"/#/new/{kind['kind']}")
        expect(page.locator("h1")).to_have_text(kind["kind"])
        expect(page.locator(".field")).to_have_count(len(kind["json_schema"]["properties"]) - 1)


def test_from_an_upload_to_a_report_and_a_scored_patient(page):
    page.goto("/#/new/cohort-study")
    page.get_by_role("button", name="Start job").click()
    expect(page.locator("#field-table-problem")).to_contain_text("required")
    expect(page.locator("#field-mapping-problem")).to_contain_text("required")
    table = {
        "name": f"{MARKUP}.csv",
        "mimeType": "text/csv",
        "buffer": get_builtin_path("cleveland").read_bytes(),
    }
    page.locator("#field-table-upload").set_input_files(table)
    page.locator("#field-mapping").fill("builtin:heart")
    page.locator("#field-ontologies").fill("builtin:heart-small")
    page.get_by_text("Settings").click()
    for name in ("features", "classifiers"):
        for box in page.locator(f"#field-{name} label").all():
            box.locator("input").set_checked(box.inner_text() in ("knowledge", "logistic"))
    page.locator("#field-repeats").fill("1")
    page.locator("#field-folds").fill("1")
    page.get_by_role("button", name="Start job").click()
    expect(page.locator("#field-folds-problem")).to_contain_text("greater than or equal to 2")
    expect(page.locator("#field-folds")).to_be_focused()
    page.locator("#field-folds").fill("2")
    page.keyboard.press("Enter")

    expect(get_state_badge(page)).to_have_text("succeeded", timeout=240_000)
    expect(page.frame_locator("iframe").locator("h1")).to_be_visible()
    page.get_by_text("Lineage", exact=True).click()
    expect(page.get_by_role("group", name="Lineage")).to_contain_text(MARKUP)
    assert page.locator("#planted").count() + page.frame_locator("iframe").locator("#planted").count() == 0
    with page.expect_download() as download:
        page.get_by_role("link", name="predictions.csv").click()
    assert len(download.value.path().read_text().splitlines()) == 304

    page.get_by_role("link", name="Try this model").click()
    page.locator("#column-0").fill("sixty")
    page.get_by_role("button", name="Score this patient").click()
    expect(page.get_by_role("alert")).to_contain_text("sixty")
    expect(page.get_by_role("alert")).not_to_contain_text("data.json")
    page.get_by_role("button", name="Fill in an example").click()
    page.locator("#column-0").fill("120")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Warnings")).to_contain_text("Age (years): 120 is outside")
    expect(page.locator(".answer")).to_contain_text(
        re.compile("probability of heart disease.*50%", re.IGNORECASE)
    )
    page.locator("#column-0").fill("67")
    expect(page.locator(".answer")).to_have_count(0)
    page.locator("#column-2").select_option(index=1)
    page.get_by_role("button", name="Score this patient").click()
    expect(page.locator(".answer")).to_contain_text("%")
    expect(page.locator("dd").first).to_be_visible()


def test_a_demo_in_one_click_and_a_pasted_abstract(page):
    page.goto("/#/new")
    page.get_by_role("button", name="Run the ggi demo").click()
    page.get_by_role("link", name="Try this model").click(timeout=240_000)
    page.get_by_label("Abstract").fill(f"LUMX1 directly binds GLOW4 {MARKUP}.")
    page.get_by_role("button", name="Find interactions").click()
    expect(page.get_by_role("group", name="Gene pairs")).to_contain_text(MARKUP, timeout=120_000)
    expect(page.locator("td strong")).to_contain_text("LUMX1")


def test_asking_a_question(page, gateway, tmp_path):
    spec = {
        "kind": "mcq-finetune",
        "base_model": write_tiny_model(tmp_path),
        "train": "builtin:made-up-questions-train",
    }
    job = gateway.client.run(spec | {"context": True, "max_steps": 1}, progress=False)
    report = job.read("report.html").decode()
    assert "made-up data" in report and "builtin:made-up-questions-train" in report
    assert "in the paper" not in report
    page.goto(f"/#/try/{job.id}")
    page.get_by_label("Question").fill("Which finding is a sign of myocardial ischemia?")
    page.get_by_label("Options").fill("A. ST depression\nB. normal perfusion")
    page.get_by_role("button", name="Answer").click()
    expect(page.locator(".answer")).to_contain_text(
        re.compile("^(A. ST depression|B. normal perfusion)"), timeout=120_000
    )
    expect(page.get_by_role("group", name="Probabilities").locator("tbody tr")).to_have_count(2)
    evidence = page.locator("dt", has_text="Evidence")
    expect(evidence.or_(page.get_by_text("No passage supports this answer"))).to_be_visible()


def test_live_progress_cancel_retry_and_delete(page, gateway):
    page.goto(f"/#/jobs/{gateway.submit(seconds=600, width=2).id}")
    expect(page.locator(".step.running").first).to_contain_text("tick")
    page.get_by_text("Log", exact=True).click()
    expect(page.locator("pre")).to_contain_text("mixing")
    for button, expected_state in (("Cancel", "canceled"), ("Retry", "running"), ("Cancel", "canceled")):
        page.get_by_role("button", name=button).click()
        expect(get_state_badge(page)).to_have_text(expected_state)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("h1")).to_have_text("Jobs")
    assert list(gateway.client.jobs(state="canceled")) == []


def test_comparing_two_jobs(page, gateway):
    jobs = [gateway.run(), gateway.run(width=2, label=MARKUP)]
    for job in jobs:
        page.get_by_label(f"Pick job {job.id}").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("group", name="Inputs").locator("tbody tr")).to_have_text(
        ["width12", f"label–{MARKUP}"]
    )
    expect(page.get_by_role("group", name="Scores")).to_contain_text("parts12+1")


def test_compare_leads_with_headline_scores_and_resolves_defaults(page, gateway):
    spec = {
        "kind": "cohort-study",
        "table": "builtin:cleveland",
        "features": ["knowledge"],
        "classifiers": ["logistic"],
        "repeats": 1,
    }
    ontologies = {"small": get_builtin_path("heart-small"), "extended": "builtin:heart-extended"}
    jobs = [
        gateway.client.run(spec | fields, progress=False)
        for fields in ({"folds": 2}, {"folds": 3, "ontologies": ontologies})
    ]
    page.goto(f"/#/compare/{jobs[0].id}/{jobs[1].id}")
    auc_row = page.get_by_role("group", name="Headline scores").locator("tbody tr").first
    expect(auc_row).to_contain_text(f"AUC{jobs[0].metrics['selected']['auc']:.3f}")
    expect(auc_row).to_contain_text(re.compile("Equal|intervals overlap"))
    expect(page.get_by_role("group", name="Inputs").locator("tbody tr")).to_have_text(["folds23"])
    expect(page.locator("details")).to_contain_text("knowledge › small › curve › 20 › gain_over")


def test_a_report_shows_everything_in_print_and_on_a_narrow_screen(page, gateway):
    job = gateway.client.run(
        {
            "kind": "cohort-study",
            "table": "builtin:cleveland",
            "features": ["knowledge"],
            "classifiers": ["logistic"],
            "repeats": 1,
            "folds": 2,
        },
        progress=False,
    )
    page.goto(f"/v1/jobs/{job.id}/outputs/report.html")
    get_width = "() => document.documentElement.scrollWidth"
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate(get_width) <= 390
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_PRINTABLE_PIXELS, "height": 1000})
    assert page.evaluate(get_width) <= A4_PRINTABLE_PIXELS
    expect(page.locator("details > :not(summary)").first).to_be_visible()


def test_queues_and_a_narrow_screen(page, gateway):
    page.set_viewport_size({"width": 360, "height": 700})
    for path, title in (
        ("", "Jobs"),
        ("new/ggi-train", "ggi-train"),
        (f"jobs/{gateway.run(stages=3).id}", "toy"),
        ("queues", "Queues"),
    ):
        page.goto(f"/#/{path}")
        expect(page.locator("h1")).to_contain_text(title)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    expect(page.get_by_role("link", name="Open Flower")).to_be_visible()
    expect(page.get_by_role("cell", name="trainer-gpu")).to_be_visible()


def test_the_api_page_loads_from_this_host(page):
    page.goto("/docs")
    expect(page.get_by_text("Submit Job", exact=True)).to_be_visible()
