from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgtopic
from kgtopic.posts.repeats import _shares_an_opening, is_copy

LONG = "Rescue teams reach the flooded villages of the valley after 3 days without any power"
COPIERS = {
    "via": lambda text: f"{text} via @cnn",
    "hashtag": lambda text: f"{text} #news",
    "inner hashtag": lambda text: text.replace(" ", " #news ", 1),
    "mention": lambda text: f"@ann {text}",
    "cut": lambda text: f"RT @ann: {text[: max(len(text) * 2 // 3, 28)]}… http://t.example/1",
    "all": lambda text: f".@ann {text} http://t.example/1 #news (via @cnn)",
}


@pytest.mark.parametrize("text", [LONG, f"{LONG} #flood", "The river is rising very fast here"])
@pytest.mark.parametrize("way", COPIERS)
def test_a_near_copy_is_found_whichever_comes_first(text, way):
    if way == "inner hashtag" and "#" in text:
        text = LONG
    pair = [text, COPIERS[way](text)]
    for texts in (pair, pair[::-1]):
        assert is_copy(pl.Series(texts)).tolist() == [False, True]


@pytest.mark.parametrize(
    "copy",
    [
        *(
            f"{opening} {LONG}"
            for opening in ("Wow RT @bob:", "BREAKING:", "RT:", "@a.bsky.social")
        ),
        *(f"{LONG[:50]}{ending}" for ending in ("... - CNN", "... bit.ly/abc")),
    ],
)
def test_a_long_post_is_found_behind_other_words(copy):
    assert is_copy(pl.Series([LONG, copy])).tolist() == [False, True]


def test_posts_that_only_resemble_each_other_are_kept():
    texts = [
        *("Flood in Paris", "Flood in Rome", "Flood in Paris is over", "thanks", "@ann thanks"),
        *("Stay safe everyone #boston", "Stay safe everyone #sandy", "Day 1", "Day 2"),
        *("I cannot believe that it is Monday...", "I cannot believe that it is Friday..."),
        *("I can't believe this is happening...", "I can't believe this is happening to my town"),
        *(f"Our thoughts are with all the people of #{x} on this sad night" for x in "ab"),
    ]
    assert not is_copy(pl.Series(texts)).any()


@given(st.lists(st.tuples(st.text("ab", min_size=1, max_size=4), st.booleans()), min_size=1))
def test_openings_are_found_as_by_comparing_all_pairs(rows):
    bodies, tells = zip(*rows, strict=True)
    expected = [
        any(
            (tells[other] and body.startswith(bodies[other]))
            or (tells[post] and bodies[other].startswith(body))
            for other in range(post)
        )
        for post, body in enumerate(bodies)
    ]
    assert _shares_an_opening(pl.Series(bodies), np.array(tells)).tolist() == expected


def test_near_copies_do_not_lift_shuffled_labels_above_chance():
    random = np.random.default_rng(0)
    words = [f"{a}{b}{c}ox" for a in "bcdfghjklm" for b in "aeiou" for c in "bcdfghjklmnp"]

    def post():
        return " ".join(random.choice(words, 10)), f"t{random.integers(5)}"

    early, ways = [post() for _ in range(300)], list(COPIERS.values())
    copies = [(ways[at % len(ways)](text), label) for at, (text, label) in enumerate(early)]
    rows = [(*row, date(2010, 1, 1)) for row in early]
    rows += [(*row, date(2011, 1, 1)) for row in [*copies, *(post() for _ in range(100))]]
    frame = pl.DataFrame(rows, ["text", "label", "date"], orient="row")
    summary = kgtopic.evaluate(frame, train=2010, test=2011, models=["tfidf"])["summary"]
    assert summary["posts"].item() == 100
    assert summary["f1"].item() < 0.35
