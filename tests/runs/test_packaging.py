"""The package as users install it. Its dependencies come from the environment under test."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import torch

CHECKOUT = Path(__file__).parents[2]
FOLDERS = ("benchmarks/", "engine/", "labelcurve/", "labelling/", "strategies/")


def run(*arguments, **options):
    return subprocess.run(arguments, check=True, capture_output=True, text=True, **options).stdout


def tracked_files():
    names = run("git", "ls-files", "-z", cwd=CHECKOUT).split("\0")[:-1]
    return [name for name in names if os.path.lexists(CHECKOUT / name)]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of the sdist, which lies beside it, from the tracked files as they are now."""
    source, built = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("built")
    for name in tracked_files():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, source / name, follow_symlinks=False)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", built, source)
    return next(built.glob("*.whl"))


def test_the_sdist_and_the_wheel_hold_each_module_once(wheel):
    modules = sorted(n for n in tracked_files() if n.endswith(".py") and n.startswith(FOLDERS))
    with tarfile.open(next(wheel.parent.glob("*.tar.gz"))) as sdist:
        packed = [name.partition("/")[2] for name in sdist.getnames()]
    assert sorted(n for n in packed if n.endswith(".py") and n.startswith(FOLDERS)) == modules
    with zipfile.ZipFile(wheel) as archive:
        installed = sorted(name for name in archive.namelist() if name.endswith(".py"))
    assert installed == sorted(f"labelcurve/{n.removeprefix('labelcurve/')}" for n in modules)


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_the_demo_runs_outside_the_checkout(tmp_path, source, wheel):
    requirement = wheel if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement)
    # A path listed in a .pth file is searched, but its own .pth files, the editable install's
    # among them, are not run.
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(str(Path(torch.__file__).parents[1]))

    environment = {key: value for key, value in os.environ.items() if key != "LABELCURVE_DATA"}
    arguments = ["run", "demo", "--seeds", "2", "--budget", "40"]
    output = run(python.with_name("labelcurve"), *arguments, cwd=tmp_path, env=environment)
    assert "Best constant answer" in output
    assert (tmp_path / "runs" / "demo" / "report.html").is_file()
    locate = "import labelcurve.engine.simulation.loop as loop; print(loop.__file__)"
    assert run(python, "-c", locate, cwd=tmp_path).startswith(str(packages))
    assert run(python, "-c", locate, cwd=CHECKOUT).startswith(str(CHECKOUT))
