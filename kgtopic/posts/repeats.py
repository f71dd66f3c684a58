"""Finding posts that repeat a text, so that a copy cannot be both trained on and tested on."""

import numpy as np
import polars as pl

from kgtopic.text.tokens import text_keys

_BATCH = 20_000
_RETWEET_OPENING = r"^(?:\W*(?i:RT|MT)\b\W*@\w+:?)+"


def repeat_keys(texts: pl.Series) -> np.ndarray:
    """A number for each text that its retweets, and copies with other links or case, share."""
    plain = texts.fill_null("").str.replace(_RETWEET_OPENING, "")
    parts = (plain.slice(start, _BATCH).to_list() for start in range(0, len(plain) + 1, _BATCH))
    keys = np.concatenate([text_keys(part) for part in parts])
    # A text of links or emoji alone has no letters to go by, and repeats only its very self.
    wordless = np.flatnonzero(keys == 0)
    keys[wordless] = plain.gather(wordless).str.strip_chars().hash().to_numpy()
    return keys


def without_repeats(posts: pl.DataFrame) -> pl.DataFrame:
    """Keep the earliest post of each text; of those with labels, if any has."""
    first_by = {"labels": pl.col("labels").is_null(), "date": pl.col("date")}
    by = [value for name, value in first_by.items() if name in posts]
    order = posts.with_row_index().sort(*by, "index", nulls_last=True)["index"].to_numpy()
    _, first = np.unique(repeat_keys(posts["text"])[order], return_index=True)
    return posts[np.sort(order[first])]
