"""The log's facts, and what crashes, full disks, damage and colleagues do to it."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from labelling_team import TEXTS, answered, by_people, fill_in, project, read, said, save, suggest
from other_processes import REFUSED, start, status

from labelcurve import InputError

pytestmark = pytest.mark.usefixtures("first_sheet")
LOG, HEADER = Path("reviews.labelcurve/log.jsonl"), Path("reviews.labelcurve/project.json")


def test_an_answer_says_who_when_through_what_and_why(first_sheet):
    save("batch1.xlsx", [row | {"annotator": "first"} for row in answered("batch1.xlsx")])
    by_people()
    stored, audit = project(), first_sheet.rows["audit"].to_pylist()
    assert [a.reason for a in stored.answers] == ["audit" if a else "strategy" for a in audit]
    for answer, is_audit in zip(stored.answers, audit, strict=True):
        assert answer.probability == (pytest.approx(4 / len(TEXTS)) if is_audit else None)
        assert (answer.who, stored.source_name(answer.source)) == ("first", "batch1.xlsx")
        assert answer.time


def test_the_log_grows_only_by_what_is_new():
    rows = fill_in("batch1.xlsx")
    by_people()
    before = LOG.read_bytes()
    by_people()
    assert LOG.read_bytes() == before
    save("batch1.xlsx", [rows[0] | {"labels": "Price; Noise"}, *rows[1:]])
    by_people()
    assert LOG.read_bytes().startswith(before)
    assert (len(project().history), len(project().answers)) == (11, 10)


def test_two_users_with_their_own_caches_get_different_rows(tmp_path):
    caches = [shutil.copytree(os.environ["LABELCURVE_CACHE"], tmp_path / name) for name in "ab"]
    processes = [start(f"{cache.name}.csv", cache=cache) for cache in caches]
    assert list(map(status, processes)) == [0, 0]
    first, second = said(fill_in("a.csv")), said(fill_in("b.csv"))
    assert first.keys().isdisjoint(second) and by_people() == first | second


def test_whoever_may_write_in_the_folder_may_write_the_log():
    LOG.parent.chmod(0o775)
    suggest("batch2.csv")
    assert LOG.stat().st_mode & 0o060 == 0o060


def test_a_kill_at_any_step_loses_nothing_and_orphans_no_sheet():
    expected, step = said(fill_in("batch1.xlsx")), 0
    while status(start("next.csv", killed_at=step)) == -signal.SIGKILL:
        assert not Path("next.csv").exists()
        step += 1
    assert step > 4
    expected |= said(fill_in("next.csv"))
    assert by_people() == expected


def test_a_line_that_a_crash_cut_off_counts_as_unwritten():
    rows, header, log = fill_in("batch1.xlsx"), HEADER.read_bytes(), LOG.read_bytes()
    by_people()
    line = LOG.read_bytes()[len(log) :]
    for tail, answers in ((line[:9], 0), (line[:-2], 0), (b"\0" * 99 + b"\n", 0), (line[:-1], 10)):
        HEADER.write_bytes(header)
        LOG.write_bytes(log + tail)
        assert len(project().answers) == answers
        assert by_people(subject="kettle") == said(rows) and len(project().answers) == 10


@pytest.mark.parametrize(("out", "room"), [("a.csv", 50), ("a.xlsx", 50), ("a.csv", 3_000)])
def test_a_full_disk_is_reported_and_loses_nothing(out, room):
    rows = fill_in("batch1.xlsx")
    assert status(start(out, file_bytes=room)) == REFUSED
    assert not Path(out).exists()
    assert suggest(out).waiting == 0 and by_people() == said(rows)


DAMAGE = {
    "a changed label": lambda log: log.replace(b'"labels":[]', b'"labels":[1]', 1),
    "a changed first line": lambda log: log.replace(b"Price", b"Prize", 1),
    "a lost last line": lambda log: log.splitlines(keepends=True)[0],
    "emptied": lambda log: b"",
}


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_log_is_reported_and_left_as_it_is(how):
    fill_in("batch1.xlsx")
    by_people()
    LOG.write_bytes(damaged := DAMAGE[how](LOG.read_bytes()))
    with pytest.raises(InputError, match=r"log\.jsonl, line \d: damaged"):
        suggest("batch2.csv")
    assert LOG.read_bytes() == damaged


def test_the_log_alone_restores_a_project():
    rows = fill_in("batch1.xlsx")
    by_people()
    Path("batch1.xlsx").unlink()
    HEADER.write_text('{"form')
    with pytest.raises(InputError, match="Delete it"):
        by_people()
    HEADER.unlink()
    assert by_people() == said(rows)
    assert suggest("batch2.csv").labelled == 10 and HEADER.exists() and read("batch2.csv")


def test_a_project_that_cannot_be_made_is_reported_and_leaves_no_folder():
    with pytest.raises(InputError, match=r"Cannot write reviews\.csv"):
        suggest("a.csv", project="reviews.csv")
    with pytest.raises(InputError, match="name the aspects"):
        suggest("a.csv", project="other")
    assert not Path("other").exists()
