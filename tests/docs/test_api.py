"""Every public name is described, and its example runs."""

import doctest
import re
from pathlib import Path

import pytest

import labelcurve
import labelcurve.testing

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
PUBLIC = {name: getattr(labelcurve, name) for name in dir(labelcurve)} | {
    name: getattr(labelcurve.testing, name) for name in ("StrategyContract", "LearnerContract")
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all examples, so that the sweep which several of them share is run once."""
    return tmp_path_factory.mktemp("examples")


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_described_and_its_examples_run(name, folder, monkeypatch):
    docstring = PUBLIC[name].__doc__
    assert docstring and not docstring.startswith(f"{name}(")  # as a dataclass makes one up
    assert re.search(rf"^\| `{name}\b", PAGE, re.MULTILINE)
    monkeypatch.chdir(folder)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    finder = doctest.DocTestFinder()
    for examples in finder.find(PUBLIC[name], name, globs={"labelcurve": labelcurve}):
        runner.run(examples)
    assert not runner.failures
