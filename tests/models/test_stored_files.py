"""Snapshots and models as files: older formats, damage, renaming, and what may replace them."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import need, why_no_encoder

import kgtopic
from kgtopic import KgtopicError, archive
from kgtopic.demo.files import write_dump
from kgtopic.linking import scorer

STORED = Path(__file__).parents[1] / "stored"
TEXTS = ["Worried about Keravel tonight", "What a win for Wandrek in Zürnau"]


@pytest.fixture
def trained(posts, own_home):
    """The file `model`, trained on the snapshot `a`; and another snapshot, `b`."""
    for name, year in (("a", 2010), ("b", 2012)):
        write_dump(Path(name), year)
        kgtopic.load_dump(name, name, date=f"{year}-01-01")
    model = kgtopic.train(posts, epoch=2010, encoder=None, seed=7)
    model.save("model")
    return model


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.model")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_stored_model_scores_as_it_did_and_can_be_saved_again(own_home, path):
    need("encoder" in path.name and why_no_encoder())
    shutil.copytree(STORED / "1", own_home)
    shutil.copytree(path.parent, own_home, dirs_exist_ok=True)
    expected = pd.read_csv(path.with_suffix(".csv"), dtype={"id": str, "label": str})
    kgtopic.load_model(path).save("again")
    for model in map(kgtopic.load_model, (path, "again")):
        found = model.predict(own_home / "posts.txt")
        pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=0, check_dtype=False)


def damaged_copies(path):
    content, random = path.read_bytes(), np.random.default_rng(0)
    for start in random.integers(len(content), size=40).tolist():
        damaged = bytearray(content)
        if start % 2:
            damaged[start] ^= 1
        else:
            damaged[start : start + 512] = bytes(len(damaged[start : start + 512]))
        path.write_bytes(damaged)
        yield


@pytest.mark.parametrize("file", ["model", "home/a.snapshot"])
def test_a_damaged_file_is_refused_or_scores_the_same(trained, file):
    expected, refusals = trained.predict(TEXTS), 0
    for _ in damaged_copies(Path(file)):
        try:
            pd.testing.assert_frame_equal(kgtopic.load_model("model").predict(TEXTS), expected)
        except KgtopicError:
            refusals += 1
    assert refusals > 15


def test_a_large_snapshot_is_checked_when_it_has_changed_and_on_request(trained, monkeypatch, cli):
    checks, checksum, path = [], archive._checksum, Path("home/a.snapshot")
    monkeypatch.setattr(archive, "ALWAYS_CHECKED_BYTES", 0)
    monkeypatch.setattr(
        archive, "_checksum", lambda *given: checks.extend(given[1] and [1]) or checksum(*given)
    )
    for _ in range(3):
        kgtopic.open_snapshot("a")
    assert len(checks) == 1
    assert cli("dump", "check", "a") == (0, "", "Snapshot a is sound.\n")
    assert len(checks) == 2
    before, content = path.stat(), path.read_bytes()
    path.write_bytes(content[:-40_000] + bytes(20_000) + content[-20_000:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(KgtopicError, match=r"a\.snapshot is damaged.*load its dump again"):
        kgtopic.open_snapshot("a")


@pytest.mark.parametrize(
    "change",
    [(b"2012-01-01", b"2002-01-01"), (b"2012-01-01", b"2012-x1-01"), (b"checksum", b"checksun")],
)
def test_a_damaged_header_does_not_choose_the_snapshot(trained, posts, change):
    Path("home/b.snapshot").write_bytes(Path("home/b.snapshot").read_bytes().replace(*change))
    with pytest.raises(KgtopicError, match="is damaged"):
        kgtopic.train(posts, encoder=None)


def test_a_copy_made_by_a_file_manager_is_passed_over(trained, cli):
    shutil.copy("home/a.snapshot", "home/a (1).snapshot")
    status, output, messages = cli("dump", "list")
    assert (status, "(1)" in output, "rename it" in messages) == (0, False, True)


def test_an_unreadable_snapshot_is_not_passed_over_for_an_older_one(trained, posts):
    Path("home/b.snapshot").write_bytes(bytes(1000))
    with pytest.raises(KgtopicError, match="may be the one that fits"):
        kgtopic.train(posts, encoder=None)


def test_a_model_finds_its_renamed_snapshot_and_refuses_one_copied_over_it(trained, cli):
    expected = trained.predict(TEXTS)
    Path("home/a.snapshot").rename("home/kept.snapshot")
    assert kgtopic.open_snapshot("kept").name == cli("dump", "list")[1].split()[-10] == "kept"
    pd.testing.assert_frame_equal(kgtopic.load_model("model").predict(TEXTS), expected)
    Path("home/kept.snapshot").unlink()
    shutil.copy("home/b.snapshot", "home/a.snapshot")
    with pytest.raises(KgtopicError, match="that name now holds another graph"):
        kgtopic.load_model("model")


def test_a_model_keeps_its_linker_its_version_and_its_seed(trained, monkeypatch):
    expected, links = trained.predict(TEXTS), kgtopic.link(TEXTS, "a")
    weights = json.loads(scorer.weights_path(scorer.WEIGHTS_VERSION).read_text())
    Path("weights.json").write_text(json.dumps(weights | {"output_bias": -50}))
    with monkeypatch.context() as patch:
        patch.setattr(scorer, "weights_path", lambda version: Path("weights.json"))
        scorer.fitted_scorer.cache_clear()
        relinked, model = kgtopic.link(TEXTS, "a"), kgtopic.load_model("model")
        found = model.predict(TEXTS)
        scorer.fitted_scorer.cache_clear()
    assert len(relinked) == 0 < len(links)
    pd.testing.assert_frame_equal(found, expected)
    assert (model.about["kgtopic"], model.about["seed"]) == (kgtopic.__version__, 7)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of maps")
def test_no_model_is_mapped_nor_on_windows_any_snapshot(trained, monkeypatch):
    monkeypatch.setattr(archive, "CAN_MAP", False)
    shutil.copy("home/a.snapshot", "home/unmapped.snapshot")
    model = kgtopic.load_model("model", dump="unmapped")
    maps = Path("/proc/self/maps").read_text()
    assert str(Path("model").resolve()) not in maps
    assert "unmapped.snapshot" not in maps
    pd.testing.assert_frame_equal(model.predict(TEXTS), trained.predict(TEXTS))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict model in -o home/a.snapshot", "would replace a snapshot"),
        ("train in --no-encoder -o home/a.snapshot", "would replace a snapshot"),
        ("train in --no-encoder -o a/labels_en.ttl", "which is not a model"),
        ("link in --dump a -o model", "which is not text"),
        ("predict model in -o in/scores.csv", "would be read with the posts"),
        ("predict model in/*.csv -o in/scores.csv", "would be read with the posts"),
        ("link i*/** --dump a -o in/new/links.jsonl", "would be read with the posts"),
        ("evaluate in --train 2010 --test 2011 -o in/out", "would be read with the posts"),
    ],
)
def test_an_output_spares_snapshots_and_folders_of_posts(trained, posts, cli, command, message):
    Path("in").mkdir()
    posts.write_csv("in/posts.csv")
    status, _, messages = cli(*command.split())
    assert (status, message in messages) == (1, True)
    assert cli("predict", "model", "in/*.csv", "-o", "in/later/scores.csv")[0] == 0
