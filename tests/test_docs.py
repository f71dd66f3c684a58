"""The `sh` and `python` examples of the docs run, in order, in the demo's folder."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import need, why_no_encoder, why_not_installed

from kgtopic.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "demo"
    assert main(["demo", "-o", str(folder)]) == 0
    return folder


def examples(page):
    return re.findall(
        r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, demo_folder, cli, monkeypatch):
    need(why_no_encoder() or (page.name == "ctm.md" and why_not_installed("torch")))
    monkeypatch.chdir(shutil.copytree(demo_folder, "demo"))
    monkeypatch.setenv("KGTOPIC_HOME", "snapshots")
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            Path(text.split()[1]).write_text(text)
        else:
            for command in text.replace("\\\n", "").splitlines():
                program, *words = shlex.split(command, comments=True)
                status, _, messages = cli(*words)
                assert (program, status) == ("kgtopic", 0), f"{command}\n{messages}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
