"""Editing, drafting, searching and faults in the console, embedded and on Redis and MinIO."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from bioinfuse.client import Client
from bioinfuse.shared.builtin import get_builtin_path
from tests.support.browser import KEY, create_upload, get_state_badge, open_console, sign_in
from tests.support.fixtures import run_test_stack, serve_test_gateway
from tests.support.toy import compute_expected_result


@pytest.fixture(scope="module", params=["serve", pytest.param("up", marks=pytest.mark.slow)])
def gateway(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("flows")
    queues = ["kg-builder", "embedder", "trainer", "trainer-predict"]
    with (
        serve_test_gateway(home, api_key=KEY)
        if request.param == "serve"
        else run_test_stack(home, queues, BIOINFUSE_API_KEY=KEY) as server,
        Client(server.url, KEY) as client,
    ):
        yield SimpleNamespace(url=server.url, client=client)


@pytest.fixture
def page(browser, gateway):
    with open_console(browser, gateway.url) as page:
        yield page


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def get_open_job(page, gateway):
    page.wait_for_url(re.compile("#/jobs/."))
    return gateway.client.job(page.url.rpartition("/")[2])


def test_a_failed_job_is_edited_and_run_again_with_its_files_and_settings(page, gateway, tmp_path):
    (table := tmp_path / "ward 7.csv").write_bytes(b"rows")
    failed = gateway.client.submit(
        {"kind": "toy", "name": "first try", "data": table, "fault": "input", "width": 2}
    )
    page.goto(f"/#/jobs/{failed.id}")
    expect(get_state_badge(page)).to_have_text("failed")
    expect(page.locator(".lead")).to_contain_text("ward 7.csv")
    page.get_by_role("link", name="Edit and run again").click()
    expect(page.locator(".chips")).to_contain_text("ward 7.csv")
    page.locator("#field-fault").select_option("automatic")
    click_button(page, "Check only")
    expect(page.get_by_text("The job is valid")).to_be_visible()
    page.locator("#field-name").fill("second try")
    expect(page.get_by_text("The job is valid")).to_be_hidden()
    click_button(page, "Start job")
    job = get_open_job(page, gateway).wait(progress=False)
    assert (job.name, job.json["spec"]) == ("second try", failed.json["spec"] | {"fault": None})

    messages = []
    page.on("dialog", lambda dialog: (messages.append(dialog.message), dialog.dismiss()))
    click_button(page, "Delete")
    assert "second try" in messages[0] and "ward 7.csv" in messages[0]


def test_from_a_table_to_a_study_with_an_edited_mapping(page, gateway):
    page.get_by_role("navigation").get_by_text("New job").click()
    page.get_by_role("link", name="Study a patient table").click()
    page.locator("#field-table-upload").set_input_files(
        create_upload("ward.csv", get_builtin_path("cleveland").read_bytes())
    )
    click_button(page, "Read its columns")
    page.get_by_label("Outcome column").select_option("exang")
    page.get_by_label("Value that marks").select_option(index=2)
    click_button(page, "Draft the mapping")
    mapping = page.get_by_label("Mapping", exact=True)
    expect(mapping).to_have_value(re.compile("exang"), timeout=120_000)
    draft = mapping.input_value()
    mapping.fill(draft.replace("exang", "absent"))
    click_button(page, "Start the study")
    expect(page.get_by_role("alert")).to_contain_text("absent")
    mapping.fill(f"# reviewed\n{draft}")
    click_button(page, "Start the study")
    job = get_open_job(page, gateway).cancel()
    assert (job.kind, job.name) == ("cohort-study", "exang in ward.csv")
    mapping_id = job.json["spec"]["mapping"].removeprefix("artifact:")
    assert page.request.get(f"/v1/artifacts/{mapping_id}/content").text().startswith("# reviewed")


def test_the_list_keeps_its_search_filters_and_page_in_the_address(page, gateway):
    for index in range(22):
        gateway.client.run({"kind": "toy", "name": f"batch {index:02}"}, progress=False)
    page.get_by_label("Search").fill("BATCH")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Search")).to_be_focused()
    page.get_by_label("Filter by state").select_option("succeeded")
    page.wait_for_url(re.compile("succeeded"))
    page.get_by_role("link", name="Older").click()
    page.wait_for_url(re.compile("pages="))
    page.reload()
    expect(page.locator("tbody a")).to_have_text(["batch 01", "batch 00"])
    expect(page.get_by_label("Search")).to_have_value("BATCH")


def test_signing_out_reaches_other_tabs_and_a_form_survives_signing_in(page):
    other_tab = page.context.new_page()
    other_tab.goto("/#/new/toy")
    other_tab.locator("#field-name").fill("half typed")
    click_button(page, "Sign out")
    expect(other_tab.locator("h1")).to_have_text("Sign in")
    expect(other_tab.locator("#field-name")).to_have_count(0)
    sign_in(other_tab, f"“{KEY}”")
    expect(other_tab.locator("#field-name")).to_have_value("half typed")


def test_another_user_who_signs_in_does_not_get_the_form(page, gateway):
    page.goto("/#/new/toy")
    page.locator("#field-name").fill("half typed")
    page.request.delete("/v1/session")
    sign_in(page, gateway.client.create_key("other"))
    expect(page.locator("#field-name")).to_have_value("")


def test_a_lost_connection_is_shown_and_hides_outdated_rows(page, gateway):
    gateway.client.run({"kind": "toy", "name": "listed"}, progress=False)
    expect(page.get_by_role("link", name="listed")).to_be_visible()
    page.route("**/v1/**", lambda route: route.abort())
    expect(page.locator("#offline")).to_be_visible()
    page.get_by_label("Filter by state").select_option("succeeded")
    expect(page.locator("tbody tr")).to_have_count(0)
    page.unroute("**/v1/**")
    expect(page.get_by_role("link", name="listed")).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()


def test_a_job_s_buttons_are_gone_while_another_job_loads(page, gateway):
    first, second = (gateway.client.run({"kind": "toy"}, progress=False) for _ in range(2))
    page.goto(f"/#/jobs/{first.id}")
    expect(page.get_by_role("button", name="Delete")).to_be_visible()
    pending = []
    page.route(f"**/v1/jobs/{second.id}", lambda route: pending.append(route))
    page.goto(f"/#/jobs/{second.id}")
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")


def test_a_failed_upload_blocks_the_job_and_a_lost_response_creates_no_second_one(page, gateway):
    def drop_response(route):
        route.fetch()
        route.abort()

    page.goto("/#/new/toy")
    page.locator("#field-name").fill("sent twice")
    page.route("**/v1/artifacts?*", lambda route: route.abort(), times=1)
    page.locator("#field-data-upload").set_input_files(create_upload("a.txt", b"first"))
    for _ in range(2):
        click_button(page, "Start job")
        expect(page.locator("#field-data-problem")).to_contain_text("a.txt was not uploaded")
    page.locator("#field-data-upload").set_input_files(create_upload("b.txt", b"second"))
    page.route("**/v1/jobs", drop_response, times=1)
    click_button(page, "Start job")
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    click_button(page, "Start job")
    assert get_open_job(page, gateway).wait(progress=False).read("result.txt") == compute_expected_result(
        data=b"second"
    )
    assert [job.name for job in gateway.client.jobs()].count("sent twice") == 1


def test_a_new_upload_replaces_a_field_s_files_unless_it_is_added(page):
    page.goto("/#/new/ggi-train")
    for action, name in (("upload", "a.txt"), ("upload", "b.txt"), ("add", "c.txt")):
        page.locator(f"#field-documents-{action}").set_input_files(create_upload(name, b"text"))
    expect(page.locator(".chips li")).to_have_text(["b.txt×", "c.txt×"])
