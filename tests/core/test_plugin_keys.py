"""A plug-in's key follows the code that runs, the files that it names and what it is given."""

import importlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from labelcurve import InputError, Learner, Strategy
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.preparation.requirements import Requirements
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.strategies import STRATEGIES

PLUGIN = """
from labelcurve import Strategy
{}

class Mine(Strategy):
    def select(self, state, k, rng):
        return {}
"""
HELPER = "N = {0}\ndef n(): return {0}\n"


@pytest.fixture(autouse=True)
def own_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield
    for name in [name for name in sys.modules if name.startswith("kit")]:
        del sys.modules[name]


def answer_and_identity(spec, folder):
    component = STRATEGIES.resolve(spec, folder)
    return component.instance.select(None, 1, None), component.identity


@pytest.mark.parametrize(
    ("imports", "use", "helper"),
    [
        ("import kit", "kit.n()", "kit.py"),
        ("from kit import n", "n()", "kit.py"),
        ("from kit import N", "N", "kit.py"),
        ("from kit_front import N", "N", "kit.py"),
        ("import kits.part, kits.other", "kits.part.N + kits.other.ZERO", "kits/part.py"),
        ("from kits import part", "part.N", "kits/part.py"),
    ],
)
@pytest.mark.parametrize("name", ["kit_user.py:Mine", "kit_user:Mine"])
def test_an_edited_helper_runs_under_a_new_key(tmp_path, monkeypatch, imports, use, helper, name):
    if ".py" not in name:
        monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "kits").mkdir()
    (tmp_path / "kits/__init__.py").touch()
    (tmp_path / "kits/other.py").write_text("ZERO = 0\n")
    (tmp_path / "kit_front.py").write_text("from kit import N\n")
    (tmp_path / "kit_user.py").write_text(PLUGIN.format(imports, use))
    found = []
    for number in (1, 2, 1):
        (tmp_path / helper).write_text(HELPER.format(number))
        found.append(answer_and_identity(name, tmp_path))
    assert [answer for answer, _ in found] == [1, 2, 1]
    assert found[0][1] == found[2][1] != found[1][1]


def test_a_helper_that_was_repaired_is_read_again(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN.format("from kit import N", "N"))
    (tmp_path / "kit.py").write_text("")
    with pytest.raises(InputError, match="cannot import name 'N'"):
        STRATEGIES.resolve("mine.py:Mine", tmp_path)
    (tmp_path / "kit.py").write_text("N = 4")
    assert answer_and_identity("mine.py:Mine", tmp_path)[0] == 4


def test_plug_ins_in_two_folders_each_get_their_own_helper(tmp_path):
    for number in "12":
        (tmp_path / number).mkdir()
        (tmp_path / number / "mine.py").write_text(PLUGIN.format("import kit", "kit.N"))
        (tmp_path / number / "kit.py").write_text(HELPER.format(number))
    found = [answer_and_identity(f"{number}/mine.py:Mine", tmp_path) for number in "121"]
    assert [answer for answer, _ in found] == [1, 2, 1]
    assert found[0][1] == found[2][1] != found[1][1]


def test_old_code_that_a_program_still_holds_never_gets_the_new_codes_key(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "kit_user.py").write_text(PLUGIN.format("import kit", "kit.n()"))
    (tmp_path / "kit.py").write_text(HELPER.format(1))
    mine = importlib.import_module("kit_user").Mine
    (tmp_path / "kit.py").write_text(HELPER.format(22))
    old = answer_and_identity(mine, tmp_path)
    importlib.reload(sys.modules["kit"])
    new = answer_and_identity(mine, tmp_path)
    assert (old[0], new[0]) == (1, 22)
    assert old[1] != new[1]
    code = "import kit_user, labelcurve.strategies as s\n"
    code += "print(s.STRATEGIES.resolve(kit_user.Mine, None).identity, end='')"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == str(
        new[1]
    )


@dataclass(frozen=True)
class Reads(Strategy):
    file: Path
    more: tuple[Path, ...] = ()

    def select(self, state, k, rng):
        return "".join(path.read_text() for path in (self.file, *self.more))


@pytest.mark.parametrize("as_object", [False, True])
def test_files_that_settings_name_count_by_their_content(tmp_path, as_object):
    spec = {"name": Reads, "file": "a", "more": ["b"]}
    spec = Reads(tmp_path / "a", (tmp_path / "b",)) if as_object else spec
    found = []
    for contents in ("11", "21", "12", "11"):
        for name, content in zip("ab", contents, strict=True):
            (tmp_path / name).write_text(content)
        answer, identity = answer_and_identity(spec, tmp_path)
        assert answer == contents
        found.append(str(identity))
    assert found[0] == found[3] and len(set(found)) == 3


class Blind(Learner):
    needs = frozenset()

    def fit(self, task, labels, rng): ...
    def predict(self, rows): ...


class Phrased(Blind):
    def phrases(self, task):
        return task.classes


@pytest.mark.parametrize(
    ("registry", "base", "needs", "message"),
    [
        (LEARNERS, Blind, {"vector"}, "Did you mean 'vectors'"),
        (LEARNERS, Blind, "vectors", "a set of names"),
        (STRATEGIES, Reads, {"model", "sample"}, "Did you mean 'samples'"),
    ],
)
def test_unknown_needs_are_refused(registry, base, needs, message):
    mistyped = type("Mistyped", (base,), {"needs": needs})
    with pytest.raises(InputError, match=message):
        registry.resolve(mistyped(Path()) if base is Reads else mistyped, Path())


@pytest.mark.parametrize(("learner", "supplied"), [(Blind, False), (Phrased, True)])
def test_the_encoder_is_in_the_key_exactly_if_it_is_supplied(learner, supplied):
    encoders = [DEFAULT_ENCODER, {"name": DEFAULT_ENCODER, "pooling": "cls"}]
    sweep = {"datasets": "demo", "strategies": "random", "learners": learner, "encoders": encoders}
    first, second = Planner(load_sweep(sweep | {"all_labels": False}), LIBRARY).configurations()
    assert (first.key != second.key) == (Requirements.of(first).encoder is not None) == supplied
