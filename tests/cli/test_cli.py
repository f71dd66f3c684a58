import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import kgtopic


def test_the_demo_runs_the_whole_job_and_keeps_to_its_folder(cli, own_home):
    status, output, _ = cli("demo")
    assert status == 0
    assert "kgtopic evaluate posts.csv" in output
    f1 = (
        pd.read_csv("kgtopic-demo/out/results.csv")
        .query("test > 2010")
        .groupby("model")["f1"]
        .mean()
    )
    assert f1["Cls_SFG"] > f1["BoW"]
    assert os.environ["KGTOPIC_HOME"] == str(own_home)
    assert not own_home.exists()
    Path("kgtopic-demo/topics.toml").write_text("# edited")
    assert cli("demo")[0] == 0
    assert Path("kgtopic-demo/topics.toml").read_text() == "# edited"
    Path("mine.txt").touch()
    assert "holds other files" in cli("demo", "-o", ".")[2]


def test_settings_make_a_whole_command(demo, posts, cli):
    posts.rename({"text": "words"}).write_csv("posts.csv")
    Path("kgtopic.toml").write_text(
        '\ufeffPosts = "posts.csv"\noutput = "built"\n[columns]\ntext = "words"\n'
        '[topics.war]\nCategories = "Category:War"\n'
    )
    assert cli("build-features", "--dump", "demo-2010")[0] == 0
    assert set(pd.read_csv("built/features.csv")["weighting"]) == {"TF-IDF", "SFF", "SFG"}


def test_snapshots_are_listed_compared_and_removed(own_home, cli):
    from kgtopic.demo.files import write_dump

    for year in (2010, 2012):
        write_dump(Path(str(year)), year)
        assert cli("dump", "load", f"y{year}", year, "--date", f"{year}-01-01")[0] == 0
    assert "labels_en.ttl" in cli("dump", "info", "y2010")[1]
    assert "- Cat  dbc:Storms" in cli("dump", "diff", "y2012", "y2010", "Ondine (cyclone)")[1]
    assert cli("dump", "diff", "y2010", "y2012", "--topic", "Disasters")[1].count("+ Res") == 3
    assert (
        cli(
            "sparql",
            "run",
            "dump-diff",
            "--dump",
            "y2012",
            "--bind",
            "old=y2010",
            "--bind",
            "entity=Ondine (cyclone)",
        )[1].count("added")
        == 7
    )
    assert cli("dump", "remove", "y2010")[0] == 0
    assert [row.split()[0] for row in cli("dump", "list")[1].splitlines()[2:]] == ["y2012"]
    assert not list(own_home.glob("triples/y*"))


@pytest.mark.parametrize(
    ("command", "settings", "message"),
    [
        ("link p.csv --dupm x", "", "no option --dupm. Did you mean --dump?"),
        ("link p.cvs --dump demo-2010", "", "p.cvs does not exist. Did you mean p.csv?"),
        ("link p.csv --dump 3.7", "", "kgtopic dump fetch 3.7"),
        ("link p.csv --dump ../x", "", "cannot name a dump"),
        ("hashtags p.csv --seeds a -o p.csv", "", "would replace the posts"),
        (
            "link p.csv --dump demo-2010 --column text=body",
            "",
            "no column 'body'. It has: text, kind",
        ),
        ("link p.csv --dump demo-2010 --column txt=kind", "", "Did you mean text?"),
        (
            "train p.csv --no-encoder -o m",
            "",
            "no post has a label that can be read (columns found: text, kind)",
        ),
        (
            "train p.csv --no-encoder --column label=kind -o m",
            "",
            "no dates to choose a snapshot by",
        ),
        ("predict p.csv p.csv", "", "Cannot open p.csv as a kgtopic model"),
        ("build-features p.csv --dump demo-2010 --weighting sfg", "", "needs a topic's roots"),
        ("build-features p.csv --dump demo-2010 -o p.csv/out", "", "is a file"),
        (
            "build-features --dump demo-2010",
            'post = "p.csv"',
            "unknown key, 'post'. Did you mean posts",
        ),
        (
            "build-features p.csv --dump demo-2010",
            '[topics.a]\ncategory = ["War"]',
            "Did you mean categories",
        ),
        (
            "build-features p.csv --dump demo-2010",
            "[topics.a]\ncategories = [“War”]",
            "straight quotes",
        ),
        ("train p.csv --topics t.toml -o t.toml", "", "would replace the topics"),
        ("predict model p.csv -o model", "", "would replace the model"),
        (
            "predict model p.csv -o scores.xlsx",
            "",
            "plain .csv, .jsonl or .parquet, so its name cannot end in .xlsx",
        ),
        ("link p.csv --dump demo2010", "", "Did you mean demo-2010"),
        ("dump load mine p.csv", "", "no dump file"),
        ("sparql show entity-class", "", "Did you mean entity-classes"),
    ],
)
def test_bad_input_gets_one_message(demo, cli, command, settings, message):
    Path("p.csv").write_text("text,kind\nin Zürnau,a\nat home,b\n")
    Path("kgtopic.toml").write_text(settings)
    status, output, messages = cli(*command.split())
    assert (status > 0, output, messages.count("\n")) == (True, "", 1)
    assert message in messages


def test_help_loads_no_library():
    script = (
        "import sys\nfrom kgtopic.cli import main\ntry: main(['--help'])\nfinally: "
        "print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.split()
    assert "argparse" in loaded
    assert not {"numpy", "polars", "rich", "sklearn"} & set(loaded)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("posts.csv", "build-features posts.csv --dump demo-2010"),
        ("results.csv", "evaluate results.csv --train 2010 --test 2011 --models tfidf"),
        ("hashtags.csv", "longitudinal hashtags.csv"),
    ],
)
def test_an_output_folder_spares_the_users_files(demo, posts, cli, name, command):
    posts.write_csv(name)
    assert f"would replace {name}" in cli(*command.split(), "-o", ".")[2]
    assert Path(name).read_text() == posts.write_csv()


def test_a_folder_is_written_again_and_keeps_no_table_of_the_run_before(demo, posts, cli):
    posts.write_csv("posts.csv")
    evaluate = ["evaluate", "posts.csv", "--train", 2010, "--test", 2011, "--models", "BoW"]
    build = ["build-features", "posts.csv", "--dump", "demo-2010"]
    for command in (build, build, evaluate, evaluate):
        assert cli(*command)[0] == 0
    Path("out/mine.csv").touch()
    assert Path("out/summary.csv").exists()
    assert cli(*evaluate, "--protocol", "paper")[0] == 0
    assert (Path("out/summary.csv").exists(), Path("out/mine.csv").exists()) == (False, True)


def in_a_process(*words, **settings):
    command = [sys.executable, "-m", "kgtopic", *map(str, words)]
    return subprocess.run(command, env=os.environ | settings, capture_output=True)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_any_encoding_of_standard_output_will_do(demo, posts, encoding):
    kgtopic.train(posts.with_columns(pl.col("label") + "→"), epoch=2010, encoder=None).save("model")
    for words in (["explain", "model", "Ash on Zürnau"], ["dump", "info", "demo-2010"]):
        done = in_a_process(*words, PYTHONIOENCODING=encoding)
        assert (done.returncode, done.stderr) == (0, b"")


def test_no_escape_in_a_label_or_a_post_reaches_the_terminal(demo, posts, cli, monkeypatch):
    evil = "\x1b]0x\x07\x9b2J"
    posts.with_columns(pl.col("label", "text") + evil).write_csv("posts.csv")
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: self is sys.stdout, raising=False)
    for words in (
        ["train", "posts.csv", "--no-encoder", "-o", "model"],
        ["predict", "model", "posts.csv", "--top", 1],
        ["predict", "model", "posts.csv", "--top", 1, "--topic", "none"],
        ["explain", "model", f"Keravel{evil}"],
    ):
        shown = "".join(cli(*words)[1:])
        assert "]0x" in shown
        assert not {"\x1b]", "\x07", "\x9b"} & set(re.findall("\x1b]|.", shown))


def peak_megabytes(*words):
    script = (
        "import sys, pathlib; from kgtopic.cli import main; status = main(); "
        "print(pathlib.Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0]); "
        "sys.exit(status)"
    )
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_long_posts_take_little_memory_and_one_past_the_limit_is_a_counted_row(demo, posts, cli):
    kgtopic.train(posts, epoch=2010, encoder=None).save("model")
    long = " ".join(posts["text"])[:20_000]
    pl.DataFrame({"text": [long] * 1500}).write_csv("long.csv")
    assert peak_megabytes("predict", "model", "long.csv", "-o", "scores.csv") < 1200
    pl.DataFrame({"text": ["Keravel", "a, b\n" * 40_000, "Wandrek"]}).write_csv("over.csv")
    status, output, messages = cli("predict", "model", "over.csv")
    assert [row.split(",")[1] for row in output.splitlines()[1:]] == ["Disaster", "", "Sport"]
    assert (status, "past the limit of 100,000" in messages) == (0, True)
