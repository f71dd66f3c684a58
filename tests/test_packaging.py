import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import need

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(source, tmp_path):
    need(None if os.environ.get("CI") else "it installs all dependencies; set CI=1 to run it")
    copy = tmp_path / "source"
    for name in run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    if source == "wheel":
        run("uv", "build", "--wheel", "-o", tmp_path, copy)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
            run(*git, *step)
        requirement = f"git+{copy.as_uri()}"
    run("uv", "venv", "--python", sys.executable, "env")
    run("uv", "pip", "install", "--python", "env", requirement)
    shutil.rmtree(copy)
    assert "report.html in a browser" in run("env/bin/kgtopic", "demo")
    assert "SELECT" in run("env/bin/kgtopic", "sparql", "show", "entity-classes")
    assert "3.7" in run(
        "env/bin/python",
        "-c",
        "from kgtopic.sources.catalogue import release_named as r; print(r('3.7'))",
    )
