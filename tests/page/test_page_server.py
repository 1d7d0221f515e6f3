"""The routes, with refits made by hand in place of the threads."""

import csv
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from page_demo import ASPECTS, FILE, ROWS, export, labels_of, on_disk

import labelcurve
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.consensus import agree
from labelcurve.labelling.ids import text_key
from labelcurve.labelling.llm.examples import pin_prompt
from labelcurve.labelling.log import Log
from labelcurve.labelling.page import dealing, desk
from labelcurve.labelling.page.access import Access
from labelcurve.labelling.page.app import make_app
from labelcurve.labelling.page.background import Background
from labelcurve.labelling.page.jobs import Jobs
from labelcurve.labelling.page.opening import open_desk
from labelcurve.labelling.project import opened

OPTIONS = {"aspects": ASPECTS, "language": "english"}


class Page(ExitStack):
    def __init__(self, options=OPTIONS, **how):
        super().__init__()
        self.desk = self.enter_context(open_desk(FILE, options, labelcurve.Progress(), **how))
        self.background = Background(self.desk)
        self.access = Access(self.desk.folder, ["Ann", "Bo"], ["labels.example"])
        app = make_app(self.background, Jobs(self.background, FILE, {}), self.access)
        self.client, self.refitter = app.test_client(), self.background.refitter
        self.refitter.refit()

    def refit(self):
        self.refitter.refit()
        if self.refitter.is_stale:
            self.refitter.rebuild(self.refitter.full_size)
            self.refitter.refit()
        return self.refitter.latest

    def call(self, path, who="Ann", status=200, **body):
        headers = {"Authorization": f"Bearer {self.access.tokens[who]}"}
        how = {"method": "POST", "json": {"tab": "1", **body}} if body else {}
        response = self.client.open(f"/api/{path}", headers=headers, **how)
        assert response.status_code == status, response.json
        return response.json

    def rows(self, want=3, who="Ann", have=(), **more):
        return self.call("rows", who, want=want, have=list(have), **more)["rows"]

    def answer(self, *rows, who="Ann", **more):
        replies = [reply(row, **more) for row in rows]
        assert not self.call("answers", who, replies=replies)["refused"]
        return replies

    def label(self, count, who="Ann"):
        rows = []
        while len(rows) < count:
            rows += (some := self.rows(min(5, count - len(rows)), who))
            self.answer(*some, who=who)
            self.refit()
        return rows


def reply(row, **more):
    labels = labels_of(row["text"])
    return {"id": uuid.uuid4().hex, "key": row["key"], "labels": labels, "asked": [0, 1, 2]} | more


def keys(rows):
    return {row["key"] for row in rows}


@pytest.fixture(autouse=True)
def small_export(own_folder):
    export(ROWS[:120])


@pytest.fixture
def page(small_export):
    with Page() as page:
        yield page


def test_only_a_token_under_a_known_name_opens_the_project(page):
    token = {"Authorization": f"Bearer {page.access.tokens['Bo']}"}
    get = page.client.get
    for rule in page.client.application.url_map.iter_rules():
        if rule.rule.startswith("/api"):
            method = "POST" if "POST" in rule.methods else "GET"
            for headers in ({}, {"Authorization": "Bearer é"}):
                response = page.client.open(rule.rule, method=method, headers=headers)
                assert response.status_code == 401
    for host, status in {"other.example": 421, "labels.example:1": 200, "[::1]:1": 200}.items():
        assert get("/api/history", headers=token | {"Host": host}).status_code == status
    asked = page.client.options("/api/rows", headers={"Origin": "http://other.example"})
    assert not any(name.startswith("Access-Control") for name, _ in asked.headers)
    assert "script-src 'self';" in get("/").headers["Content-Security-Policy"]
    assert get("/files/guess/labelled.csv").status_code == 404
    assert page.access.file.stat().st_mode & 0o077 == 0
    assert Access(page.desk.folder, ["Bo"], []).person(page.access.tokens["Bo"]) == "Bo"
    assert not Access(page.desk.folder, ["Bo"], [], renew=True).person(page.access.tokens["Bo"])


def test_an_answer_sent_again_is_saved_once_also_after_a_restart():
    with Page() as page:
        first, second = page.rows(2)
        [sent] = page.answer(first)
        undo = {"id": "undo", "key": first["key"], "undoes": sent["id"]}
        page.call("answers", replies=[sent, undo])
    with Page() as page:
        assert second["key"] not in keys(page.rows(5, "Bo"))
        page.call("answers", replies=[sent, undo, reply(second), reply(first, labels=None)])
    project = on_disk()
    assert len(project.history) == 3
    assert [(a.reason, a.is_skip) for a in project.answers] == [("audit", False), ("audit", True)]
    assert all(0 < answer.probability < 1 for answer in project.answers)


def test_a_bad_answer_is_refused_and_the_others_are_saved(page):
    [row] = page.rows(1)
    slips = [{"labels": [7]}, {"key": "0" * 16}, {"labels": [0], "opinions": {1: "negative"}}]
    bad = [reply(row, **slip) for slip in slips]
    refused = page.call("answers", replies=[*bad, good := reply(row)])["refused"]
    assert refused.keys() == {own["id"] for own in bad}
    assert [answer.request for answer in on_disk().history] == [good["id"]]
    assert "key" in page.call("answers", status=400, replies=[reply(row, key="x")])["problem"]


def test_an_answer_is_not_called_saved_unless_it_is(page, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    replies = list(map(reply, page.rows(2)))
    monkeypatch.setattr(desk, "PATIENCE_SECONDS", 0.01)
    with opened(page.desk.folder):
        page.call("answers", status=503, replies=replies)
        assert page.rows(who="Bo")
    with monkeypatch.context() as patch:
        patch.setattr(Log, "append", full)
        assert "No space" in page.call("answers", status=400, replies=replies)["problem"]
    page.call("answers", replies=replies)
    assert len(on_disk().answers) == 2


@pytest.mark.parametrize("damage", [lambda log: log[:-1], lambda log: log + b'{"crc32":"12'])
def test_the_page_follows_a_command_that_came_after_a_crash(damage):
    Page().close()
    log = Path("reviews.labelcurve/log.jsonl")
    log.write_bytes(damage(log.read_bytes()))
    with Page() as page:
        with opened(page.desk.folder) as project:
            project.aspects.add(["Looks"])
            project.save()
        page.answer(*page.rows(1))
        assert page.desk.aspects.names[-1] == "Looks"
    assert len(on_disk().answers) == 1


def test_sheets_and_the_page_never_share_a_row():
    with Page() as page:
        done, shown = page.label(5), page.rows()
        held = set(page.desk.dealer.held())
        sheet = labelcurve.suggest(FILE, "1.csv", k=70).rows.to_pylist()
        out = {text_key(row["text"]) for row in sheet}
        assert keys(shown) < held and not out & (held | keys(done))
        assert sheet[0]["id"].startswith("b1x")
        assert not out & keys(page.label(40))
        with pytest.raises(labelcurve.InputError, match="already has a page"):
            Page()
        with Path("1.csv").open("w", newline="", encoding="utf-8") as file:
            rows = ([row["id"], row["text"], "Price"] for row in sheet)
            csv.writer(file).writerows([["id", "text", "labels"], *rows])
        notes = []
        (progress := labelcurve.Progress()).note = notes.append
        labelcurve.settle(FILE, progress=progress)
        assert not notes
        assert len(page.refit().consensus.texts) == 115
        with pytest.raises(labelcurve.InputError, match="every text"):
            labelcurve.suggest(FILE, "2.csv")
    assert len(labelcurve.suggest(FILE, "2.csv").rows) == 5


def test_audit_rows_hide_among_the_others_and_searched_rows_bias_nothing(page):
    rows = page.label(60)
    page.background.embedded = 120
    [hit, *_] = by_word = page.call("search", text="THE", by="word")["rows"]
    assert all("the" in row["text"].lower() for row in by_word) and not keys(by_word) & keys(rows)
    assert not keys(by_word) & keys(page.rows(5, "Bo"))
    assert page.call("search", text=hit["text"], by="meaning")["rows"][0] == hit
    page.answer(hit, found_by="search")
    page.answer(rows[0], found_by="history", labels=[0, 1], opinions={1: "mixed"})

    reasons = {answer.key: answer.reason for answer in on_disk().answers}
    kinds = {(reasons[row["key"]], row["guess"] is not None) for row in rows}
    assert kinds == {("audit", False), ("strategy", False), ("strategy", True)}
    assert {frozenset(row) for row in rows} == {frozenset({*hit, "guess"})}
    assert page.call("history")["rows"][0]["opinions"] == {"1": "mixed"}
    checks = Checks(training := page.refit())
    found = list(checks.consensus.texts)
    assert [found[index] for index in np.flatnonzero(checks.origins < 0)] == [hit["key"]]
    assert checks.consensus.audit[found.index(rows[0]["key"])]
    assert training.task is page.refitter.kept.task and page.desk.dealer.fitted_on == 61
    # The draws had different sizes, which must not weigh on their rows.
    assert np.ptp(checks._weights(np.flatnonzero(checks.consensus.audit))[0]) < 1e-6


def test_no_model_is_fitted_while_an_encoder_may_be_loading_but_rows_keep_coming(page):
    page.refit()
    with page.refitter.turn:
        page.label(35)
    assert page.desk.dealer.fitted_on == 0
    page.refit()
    assert page.desk.dealer.fitted_on == 35


def test_only_the_overlap_goes_to_two_people():
    with Page(overlap=0.3) as page:
        ann, bo = keys(page.label(30)), keys(page.label(30, "Bo"))
    assert len(ann) == len(bo) == 30
    assert ann & bo == {key for key in ann if int(key[-4:], 16) < 0.3 * 16**4} != set()
    project = on_disk()
    audited = {answer.key for answer in project.answers if answer.reason == "audit"}
    assert agree(project).audit.sum() == len(audited)


def test_rows_return_after_a_reload_and_lapse_when_a_tab_is_gone(page, monkeypatch):
    rows = page.rows()
    assert page.rows() == rows and not keys(rows) & keys(page.rows(tab="2"))
    later = time.monotonic() + dealing.LAPSE_SECONDS
    monkeypatch.setattr(dealing.time, "monotonic", lambda: later)
    assert keys(rows) < keys(page.rows(5, "Bo") + page.rows(5, "Bo", tab="2"))
    assert set(page.call("rows", have=list(keys(rows)), want=0)["gone"]) == keys(rows)


def test_aspects_are_named_added_and_renamed_on_the_page():
    with Page({}) as page:
        assert not page.rows()
        page.call("aspects", changes=[{"name": name} for name in ASPECTS])
        page.label(5)
        page.call("aspects", changes=[{"id": 0, "name": "Cost"}, {"name": "Looks"}])
        for slip in ({"id": 1, "name": "cost"}, {"name": "a;b"}, {"name": "Price"}):
            page.call("aspects", status=400, changes=[{"name": "Size"}, slip])
        found = page.refit().consensus
    assert found.classes == on_disk().aspects.names == ("Cost", "Taste", "Noise", "Looks")
    assert found.known.sum(0).tolist() == [5, 5, 5, 0]


def test_other_commands_know_the_pages_rows(page):
    for _ in range(4):
        page.refit()
        page.answer(*page.rows())
    project = page.desk.snapshot()[0]
    pin_prompt(project, agree(project), 100, anew=True, progress=labelcurve.Progress())
    chosen = {answer.key for answer in project.answers if answer.reason == "strategy"}
    assert set(project.settings.prompt.examples) == chosen < project.answered()
    Path("renamed.csv").write_bytes(FILE.read_bytes())
    with pytest.raises(labelcurve.InputError, match="has rows of the project"):
        labelcurve.suggest("renamed.csv", "a.csv", aspects=ASPECTS)
