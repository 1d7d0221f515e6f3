"""The command, used through Chromium as a person would."""

import csv
import os
import shutil
import socket
from pathlib import Path

import pytest
from page_demo import ASPECTS, DEMO, FILE, ROWS, export, labels_of, on_disk
from playwright.sync_api import expect

from labelcurve.benchmarks.speed.page_driver import Server, chromium
from labelcurve.labelling.consensus import agree

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    contexts, errors = [], []

    def visit(link, **how):
        contexts.append(browser.new_context(**{"viewport": {"width": 900, "height": 700}} | how))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda r: r.url.startswith(link.split("#")[0]) or errors.append(r.url))
        page.goto(link)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not errors


def shoot(page, name):
    """Set LABELCURVE_SCREENSHOTS to a folder to look at them."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("LABELCURVE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def go(page, view):
    page.get_by_role("navigation").get_by_role("button", name=view).press("Enter")


def on_screen(page):
    return page.wait_for_function("() => editor.checkVisibility() && text.textContent").json_value()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def label(page):
    text = on_screen(page)
    press(page, *([str(1 + own[0]), "Enter"] if (own := labels_of(text)) else ["x"]))
    return text


def wait_until_saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def test_a_new_user_labels_restarts_and_exports(visit):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with Server(FILE, "--group", "review", "--people", "Ann", "--port", port) as server:
        page = visit(server.links["Ann"])
        page.get_by_role("button", name="Propose some").press("Enter")
        expect(page.locator("#proposals li").first).to_contain_text("about")
        shoot(page, "start")
        page.get_by_label("New aspects").fill(", ".join(ASPECTS))
        press(page, "Enter")
        expect(page.locator("#aspect-forms form")).to_have_count(3)
        press(page, "Escape")
        texts = [label(page) for _ in range(30)]

        slip = on_screen(page)
        press(page, "1", "n", "2", "Enter", "z")
        assert on_screen(page) == slip
        expect(page.locator("#choices [aria-pressed=true]")).to_have_count(2)
        press(page, "1", "2")
        texts += [label(page) for _ in range(27)]
        wait_until_saved(page)

        go(page, "Aspects")
        page.get_by_label("New aspects").fill("Cleaning")
        press(page, "Enter")
        page.get_by_role("form", name="Noise").get_by_label("Name").fill("Loudness")
        press(page, "Enter")
        expect(page.locator("#said")).to_have_text("Changed Noise.")
        press(page, "Escape")
        typed = on_screen(page)
        press(page, "/", "c", "l", "Enter", "n")
        shoot(page, "label")
        press(page, "Enter")
        wait_until_saved(page)
        expect(page.locator("#count")).to_contain_text("58 of 400")
        queue = page.evaluate_handle("import('/static/queue.js').then((own) => own.queue)")
        page.wait_for_function("(queue) => queue.length > 1", arg=queue)

    texts += [label(page), label(page)]  # the server has been killed
    expect(page.get_by_role("alert")).to_contain_text("kept in this browser")
    expect(page.locator("#saved")).to_have_text("Not yet saved: 2")
    shoot(page, "offline")
    context = page.context
    page.close()

    with Server(FILE, "--people", "Ann", "--port", port) as server:
        (page := context.new_page()).goto(server.links["Ann"])
        expect(page.locator("#count")).to_contain_text("60 of 400")
        go(page, "History")
        expect(page.locator("#history-note")).to_contain_text("Answers: 60.")
        expect(page.locator("#history-rows li").nth(2)).to_contain_text("Cleaning: negative")
        shoot(page, "history")
        go(page, "Progress")
        expect(page.locator("#counts")).to_contain_text("%")
        page.get_by_role("button", name="Export as CSV").press("Enter")
        link = page.get_by_role("link", name="Download")
        expect(link).to_be_visible()
        shoot(page, "progress")
        with page.expect_download() as download:
            link.press("Enter")
        with download.value.path().open(encoding="utf-8-sig") as file:
            rows = {row["text"]: row for row in csv.DictReader(file)}

    assert {text for text in rows if rows[text]["labelled_by"] != "model"} == {*texts, typed}
    assert rows[typed]["predicted_labels"] == "Cleaning"
    assert all(rows[t]["predicted_labels"].startswith("Taste") for t in texts if DEMO[t] == "Taste")
    project = on_disk()
    assert project.aspects.names == ("Price", "Taste", "Loudness", "Cleaning")
    assert (len(project.history), len(project.answers)) == (61, 60)
    assert {answer.reason for answer in project.answers} == {"audit", "strategy"}


def test_two_people_label_at_once_and_settle_a_dispute(visit):
    markup = "<img src=x onerror=alert(1)><b>Dear</b> & loud."
    arabic = ["القهوة لذيذة جدًا، لكن السعر مرتفع (250 درهم).", "الآلة صاخبة في الصباح!"]
    export([*ROWS[:5], *({"review_id": "r", "text": text} for text in [*arabic, markup])])
    options = ["--aspects", "Price,Taste,الضجيج", "--group", "review", "--overlap", 1, "--port", 0]
    encoder = ["--encoder", "sentence-transformers/all-MiniLM-L6-v2"]
    with Server(FILE, *options, *encoder, "--people", "Ann,Bo") as server:
        phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
        pages = {"Ann": visit(server.links["Ann"]), "Bo": visit(server.links["Bo"], **phone)}
        seen = {who: [] for who in pages}
        while min(map(len, seen.values())) < 8:
            shown = {
                w: p.evaluate("editor.hidden ? '' : text.textContent") for w, p in pages.items()
            }
            assert not shown["Ann"] or shown["Ann"] != shown["Bo"]
            for who, page in pages.items():
                if text := shown[who]:
                    if text == arabic[0]:
                        shoot(page, f"arabic-{who}")
                    assert not page.locator("main img, main b").count()
                    press(page, "2" if (who, text) == ("Bo", markup) else "1", "Enter")
                    seen[who].append(text)
            pages["Ann"].wait_for_timeout(50)
        assert sorted(seen["Ann"]) == sorted(seen["Bo"]) and markup in seen["Ann"]
        expect(pages["Ann"].locator("#empty")).to_contain_text("Every text is answered")

        go(page := pages["Bo"], "Review")
        expect(dispute := page.locator("#review-rows button")).to_contain_text("Ann says Price")
        shoot(page, "review")
        dispute.press("Enter")
        press(page, "1", "3", "Enter")
        expect(page.locator("#review-note")).to_contain_text("Nothing is in doubt")
        go(page, "Progress")
        expect(page.locator("#sentences")).to_contain_text("fully agree 88%")
        shoot(page, "progress-phone")

    found = agree(on_disk())
    assert not found.disputed
    assert found.targets[list(found.texts.values()).index(markup)].tolist() == [True, False, True]
