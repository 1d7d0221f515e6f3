"""The package as users install it. Its dependencies come from the environment under test."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[2]


def run(*arguments, **options):
    return subprocess.run(arguments, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(tmp_path, source):
    requirement = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        run("git", "clone", "-q", CHECKOUT, tmp_path / "clone")
        run(sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "clone")
        [requirement] = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement)
    # A path listed in a .pth file is searched, but its own .pth files, the editable install's
    # among them, are not run.
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    environment = {key: value for key, value in os.environ.items() if key != "LABELCURVE_DATA"}
    output = run(python.with_name("labelcurve"), "run", "demo", cwd=tmp_path, env=environment)
    assert "Best constant answer" in output
    assert (tmp_path / "runs" / "demo" / "report.html").is_file()
    locate = "import labelcurve.engine.simulation.loop as loop; print(loop.__file__)"
    assert run(python, "-c", locate, cwd=tmp_path).startswith(str(packages))
    assert run(python, "-c", locate, cwd=CHECKOUT).startswith(str(CHECKOUT))
