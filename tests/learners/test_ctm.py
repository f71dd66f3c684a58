import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import need, why_not_installed

import kgtopic
from kgtopic import KgtopicError
from kgtopic.text.languages import ENGLISH

TINY = "google/bert_uncased_L-2_H-128_A-2"
CLUES = {
    "link_title": ("football", "earthquake"),
    "media": ("stadium", "smoke"),
    "author_bio": ("coach", "firefighter"),
}


@pytest.fixture(scope="module")
def tiny():
    need(why_not_installed("torch"))
    from kgtopic.learners.ctm.network import Tower

    try:
        Tower.pretrained(TINY, 1, 32)
    except KgtopicError as error:
        need(str(error))
    return {"model": "ctm", "encoder": TINY}


def one_clue_each(size, start=0):
    """Synthetic posts in which one view, never the text, gives the topic."""
    rows = []
    for number in range(start, start + size):
        side, field = number % 2, [*CLUES, "links"][number // 2 % 4]
        clue = CLUES[field][side] if field in CLUES else ["Eldwick_F.C.", "Azhura_(volcano)"][side]
        rows.append(
            {
                "text": f"look at this {number * 7919 % 1009}",
                "label": ["sport", "disaster"][side],
                "author": f"a{number}",
                field: clue,
            }
        )
    return pd.DataFrame(rows)


def test_every_view_carries_its_clue_and_the_model_is_saved_whole(tiny, demo):
    model = kgtopic.train(one_clue_each(400), dump=demo[2010], options={"epochs": 8}, **tiny)
    new = one_clue_each(40, start=400)
    found = model.predict(new)
    assert (found["label"] == new["label"]).all()
    model.save("model")
    pd.testing.assert_frame_equal(
        kgtopic.load_model("model").predict(new[:3]), found[:3], atol=1e-4
    )
    text_only = kgtopic.train(
        one_clue_each(400), graph=False, options={"epochs": 1, "views": "text"}, **tiny
    )
    assert list(text_only.classifier.stored) == ["content"]
    assert (
        (text_only.predict(new)["score_sport"] > 0.5) == (new["label"] == "sport")
    ).mean() < 0.75


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_stored_ctm_scores_as_it_did(own_home, version):
    need(why_not_installed("torch"))
    stored = Path(__file__).parents[1] / "stored"
    shutil.copytree(stored / "1", own_home)
    folder = stored / version / "ctm"
    found = kgtopic.load_model(folder / "ctm.model").predict(folder / "posts.csv")
    expected = pd.read_csv(folder / "ctm.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, check_dtype=False)


@pytest.mark.parametrize("worth", [0.5, -0.5])
def test_towers_are_weighed_by_their_worth_on_held_out_posts(worth):
    from kgtopic.learners.ctm.calibration import Calibration

    random = np.random.default_rng(0)
    content, author, noise = *random.normal(size=(2, 4000, 5)), random.logistic(size=(4000, 5))
    truth = 2 * content + worth * author - 1 + noise > 0
    slopes = Calibration.fit({"content": content, "author": author}, truth).slopes
    expected = {"content": 2, "author": worth} if worth > 0 else {"content": 2}
    assert slopes == pytest.approx(expected, abs=0.15)


def test_bios_that_only_tell_training_authors_apart_do_not_sway_new_ones(tiny):
    def posts(authors, seed):
        random = np.random.default_rng(seed)
        for author in authors:
            side, bio = author % 2, " ".join(random.choice(list("abcdefghijklmnop"), 4))
            for says_it in random.random(6) < 0.85:
                word = ["goal", "flood"][side if says_it else 1 - side]
                yield {
                    "text": f"{word} {random.integers(10**5)}",
                    "label": ["sport", "disaster"][side],
                    "author": f"a{author}",
                    "author_bio": bio,
                }

    model = kgtopic.train(list(posts(range(300), 0)), graph=False, options={"epochs": 6}, **tiny)
    new = pd.DataFrame(posts(range(300, 400), 1))
    says_sport = model.predict(new)["score_sport"] > 0.5
    assert (says_sport == new["text"].str.startswith("goal")).mean() > 0.97


def test_the_encoder_reads_what_the_paper_says(demo):
    from kgtopic.features.inputs import Inputs
    from kgtopic.learners import LEARNERS
    from kgtopic.learners.ctm.texts import content_texts

    post = {
        "text": "@ann See Azhura http://t.co/x",
        "link_title": "Ash",
        "link_description": "d" * 200,
        "media": ["smoke", "a.jpg"],
    }
    inputs = Inputs(
        kgtopic.PostReader([post]).table(LEARNERS["ctm"].fields), demo[2010], language=ENGLISH
    )
    parts = content_texts(inputs, ["link", "media", "entities"], "[SEP]")[0].split(" [SEP] ")
    assert parts == [
        "see azhura",
        "ash. " + "d" * 100,
        "smoke",
        "azhura (volcano). azhura (volcano) is an active volcano.",
    ]


def test_keywords_give_weak_labels_and_chatter(tiny):
    def posts(word, labels, size=60):
        return [{"text": f"{word} number {n}", "labels": labels} for n in range(size)]

    labelled = posts("goal", ["sport"], 20) + posts("flood", ["disaster"], 20)
    unlabelled = posts("Tennis!", None) + posts("volcano", None) + posts("tennisball lunch", None)
    topics = {"sport": {"keywords": ["tennis"]}, "disaster": {"keywords": ["volcano"]}}
    options = {"epochs": 12, "pretraining_epochs": 15, "batch_size": 16}
    model = kgtopic.train(
        labelled + unlabelled, graph=False, topics=topics, options=options, **tiny
    )
    found = (
        model.predict(["tennis! number", "volcano number", "tennisball lunch number"])
        .filter(like="score")
        .to_numpy()
    )
    assert found[:2].argmax(axis=1).tolist() == [1, 0]
    assert found[2].max() < 0.2


def test_a_stopped_run_resumes_to_the_same_weights(tiny, monkeypatch, caplog):
    from kgtopic.learners.ctm import loop

    def train():
        options = {"epochs": 2, "checkpoint": "checkpoint"}
        return (
            kgtopic.train(one_clue_each(96), graph=False, options=options, **tiny)
            .classifier.stored["author"]
            .weights
        )

    unbroken, save = train(), loop._Checkpoint.save_if_due

    def save_and_stop(checkpoint, steps):
        save(checkpoint, steps)
        if steps == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(loop._Checkpoint, "save_if_due", save_and_stop)
        train()
    caplog.set_level("INFO")
    resumed = train()
    assert "after 3 steps" in caplog.text
    assert all(np.allclose(resumed[name], unbroken[name], atol=1e-6) for name in unbroken)
    assert not Path("checkpoint").exists()


def test_ctm_is_evaluated_with_authors_kept_apart(tiny, demo, posts):
    frame = posts.with_columns(author=pl.format("a{}", pl.int_range(pl.len()) % 300))
    outcome = kgtopic.evaluate(
        frame,
        train=2010,
        test=2011,
        models=["ctm", "tfidf"],
        options={"encoder": TINY, "epochs": 10},
    )
    ctm, words = outcome["summary"]["median_ap"]
    assert ctm > 0.9 > words
    assert any("authors also posted" in note for note in outcome.notes)


def test_without_the_extra_the_install_command_is_printed():
    script = (
        "import sys; sys.modules['torch'] = None; from kgtopic.cli import main; sys.exit(main())"
    )
    Path("p.csv").write_text("text,label\na,b\n")
    for words in (["train", "p.csv", "--model", "ctm", "-o", "m"], ["media", "annotate", "p.csv"]):
        done = subprocess.run(
            [sys.executable, "-c", script, *words], capture_output=True, text=True
        )
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert 'pip install ".[ctm]"' in done.stderr
