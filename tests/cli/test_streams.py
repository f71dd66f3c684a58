"""Posts on standard input, and the formats of predictions."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import kgtopic


@pytest.fixture
def saved(demo, posts):
    kgtopic.train(posts, epoch=2010, encoder=None).save("model")


def started(*words):
    Path("tmp").mkdir(exist_ok=True)
    return subprocess.Popen(
        [sys.executable, "-m", "kgtopic", *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": "tmp"},
    )


@pytest.mark.parametrize(
    ("header", "line"), [("", "{}\n"), ("id,text\n", '1,"so\n{}"\n'), ("", '{{"text": "{}"}}\n')]
)
@pytest.mark.parametrize(
    "words", [["predict", "model", "-", "--to", "jsonl"], ["link", "-", "--dump", "demo-2010"]]
)
def test_a_row_comes_out_before_the_next_post_goes_in(saved, words, header, line):
    with started(*words) as process:
        process.stdin.write(header.encode())
        for name, expected in (("Keravel", "Disaster|Keravel"), ("Wandrek", "Sport|Wandrek")):
            process.stdin.write(line.format(f"News of {name}").encode())
            process.stdin.flush()
            row = json.loads(process.stdout.readline())
            assert (
                row.get("label") or row["links"][0]["entity"].split("/")[-1].split("_")[0]
            ) in expected.split("|")
        assert not list(Path("tmp").iterdir())
        assert process.communicate()[0] == b""
        assert process.returncode == 0


@pytest.mark.parametrize("pack", [str.encode, lambda text: gzip.compress(text.encode())])
def test_a_pipe_gives_what_its_file_gives(saved, posts, cli, pack):
    Path("posts.csv").write_text("A title\n" + posts.write_csv())
    with started("predict", "model", "-") as process:
        piped = process.communicate(pack(Path("posts.csv").read_text()))[0].decode()
    assert piped == cli("predict", "model", "posts.csv")[1]


def test_predictions_keep_dates_as_written_in_every_format(saved, cli):
    Path("new.csv").write_text("text,date\nKeravel,01/02/2020\nWandrek,03/02/2020\n")
    readers = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "jsonl": lambda f: pd.DataFrame(map(json.loads, Path(f).read_text().splitlines())),
    }
    for ending, read in [*readers.items()] * 2:
        assert cli("predict", "model", "new.csv", "-o", f"out.{ending}")[0] == 0
        assert read(f"out.{ending}")[["label", "date"]].values.tolist() == [
            ["Disaster", "01/02/2020"],
            ["Sport", "03/02/2020"],
        ]
