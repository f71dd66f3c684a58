"""The examples of the docs run, in order, in the demo's folder, and print what they show."""

import doctest
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import need, why_no_encoder, why_not_installed

import kgtopic
from kgtopic.cli import main

LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "demo"
    assert main(["demo", "-o", str(folder)]) == 0
    return folder


def examples(page):
    return re.findall(
        r"^```(sh|console|python|pycon|toml)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, demo_folder, cli, monkeypatch):
    need(why_no_encoder() or (page.name == "ctm.md" and why_not_installed("torch")))
    monkeypatch.chdir(shutil.copytree(demo_folder, "demo"))
    monkeypatch.setenv("KGTOPIC_HOME", "snapshots")
    names = {"kgtopic": kgtopic}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            assert (
                not doctest.DocTestRunner(optionflags=LOOSELY)
                .run(session, clear_globs=False)
                .failed
            )
            names = session.globs
        elif language == "toml":
            Path(text.split()[1]).write_text(text)
        else:
            for command, shown in commands(language, text):
                printed = run(command, cli)
                assert not shown or doctest.OutputChecker().check_output(shown, printed, LOOSELY), (
                    printed
                )


def commands(language, text):
    """Each command of a block, with the output that is shown below it."""
    if language == "sh":
        return [(line, "") for line in text.replace("\\\n", "").splitlines()]
    return [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", text)[1:]]


def run(command, cli):
    program, *words = shlex.split(command, comments=True)
    if program == "head":
        return "".join(Path(words[1]).read_text().splitlines(True)[: -int(words[0])])
    status, output, messages = cli(*words)
    assert (program, status) == ("kgtopic", 0), f"{command}\n{messages}"
    return output or messages


def test_the_reference_is_current_and_every_public_name_has_an_example():
    made = runpy.run_path(ROOT / "docs" / "make_reference.py")["reference"]()
    assert (ROOT / "docs" / "reference.md").read_text() == made
    assert all(">>>" in getattr(kgtopic, name).__doc__ for name in kgtopic.__all__)
    stub = Path(kgtopic.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r" as (\w+)", stub)) == sorted(kgtopic.__all__)


@pytest.mark.parametrize("kind", ["learner", "view"])
def test_the_toys_of_the_docs_take_one_file_and_one_line(kind, demo_folder):
    page = (ROOT / "docs" / "development.md").read_text().partition(f"### A {kind}")[2]
    (path, code), (table, line) = re.findall(r"(?s)```py\n# (\S+)\n(.*?)```", page)[:2]
    shutil.copytree(Path(kgtopic.__file__).parent, "kgtopic")
    Path(path).write_text(code)
    Path(table).write_text(Path(table).read_text().replace("    {\n", "    {\n" + line))
    shutil.copy(demo_folder / "posts.csv", ".")
    for command, shown in commands("console", re.search(r"(?s)```text\n(.*?)```", page)[1]):
        done = subprocess.run(
            [sys.executable, "-m", *shlex.split(command)], capture_output=True, text=True
        )
        printed = done.stdout or done.stderr
        assert done.returncode == 0, printed
        assert not shown or doctest.OutputChecker().check_output(shown, printed, LOOSELY), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
