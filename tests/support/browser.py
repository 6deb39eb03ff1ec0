"""Headless Chromium, for the console's and the reports' tests."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

KEY = "a-key-for-this-test"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


def sign_in(page, key=KEY):
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.insert_text(key)
    page.keyboard.press("Enter")


@contextmanager
def open_console(browser, url):
    """Yield a page that has signed in by keyboard. It must raise no error and load nothing from elsewhere."""
    context = browser.new_context(base_url=url)
    page, errors = context.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    page.on("request", lambda request: request.url.startswith(url) or errors.append(request.url))
    page.goto("/")
    sign_in(page)
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    yield page
    context.close()
    assert errors == []


def get_state_badge(page):
    return page.locator("h1 .badge")


def create_upload(name, data):
    return {"name": name, "mimeType": "text/plain", "buffer": data}
