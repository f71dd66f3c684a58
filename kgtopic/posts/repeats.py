"""Finding posts that copy an earlier one, so that a text cannot be both trained and tested on.

A post's body is its text without links, and without the mentions, hashtags, `RT` and `via` at its
two ends. Two posts are copies if

- their letters and digits are the same, but for links and a retweet's opening;
- one is the other with such marks added;
- numbers aside, one's body opens the other's, and is long or visibly cut off; or
- one's body is long, and ends the other's.
"""

import numpy as np
import polars as pl

from kgtopic.posts.batches import batches_of
from kgtopic.text.tokens import text_keys

# In letters. About eight words do not recur by chance; nor do four, in a text that was cut.
LONG_BODY = 40
LONG_CUT_BODY = 20
# `thanks` is not what every `@ann thanks` copies.
SHORTEST_ORIGINAL = 10

_HANDLE = r"@\w+(?:[.@-]\w+)*"
_RETWEET_OPENING = rf"^(?:\W*(?i:RT|MT)\b(?:\W*{_HANDLE})?:?)+"
_LINK = (
    r"(?i:https?://|www\.|\b(?:[a-z]+\.)+[a-z]{2,}/)\S*|&#?\w+;|\b(?:h|ht|htt|https?:?/?)…"
    r"|\{\{\w+\}\}"
)
_MARK = rf"(?:(?:\b(?i:via|cc|by|h/t|RT|MT)\W*)?{_HANDLE}|#\w+|\$[A-Z]+\b)"
_FIRST_MARK, _LAST_MARK = rf"^\W*{_MARK}", rf"{_MARK}\W*$"
_FIRST_MARKS, _LAST_MARKS = rf"^(?:\W*{_MARK})+", rf"(?:{_MARK}\W*)+$"
# People type three dots too. Those mark a cut only in a retweet, or before a link or a source.
_CUT = r"…\W*$"
_DOTS_OF_A_CUT = r"^\W*RT\b.*\.\.\.\W*$|\.\.\.\s*(?:https?:|[-–|] )"
_SOURCE = r"(…|\.\.\.)\s*[-–|] [\w. ]{1,30}$"
_NOTHING = r"^\b\B"


def repeat_keys(texts: pl.Series) -> np.ndarray:
    """A number for each text that its retweets, and copies with other links or case, share."""
    plain = texts.fill_null("").str.replace(_RETWEET_OPENING, "")
    keys = _keys(plain)
    # A text of links or emoji alone has no letters to go by, and repeats only its very self.
    wordless = np.flatnonzero(keys == 0)
    keys[wordless] = plain.gather(wordless).str.strip_chars().hash().to_numpy()
    return keys


def is_copy(texts: pl.Series) -> np.ndarray:
    """Whether each text is a copy or a near-copy of one before it. Later texts have no say."""
    keys = repeat_keys(texts)
    plain = texts.fill_null("").str.replace(_RETWEET_OPENING, "").str.replace_all(_LINK, " ")
    bodies = plain.str.replace(_FIRST_MARKS, "").str.replace(_LAST_MARKS, "")
    bodies = bodies.str.replace(_SOURCE, "…")
    letters = _letters(bodies)
    lengths = letters.str.len_chars().to_numpy()
    has_dots = texts.fill_null("").str.contains(_DOTS_OF_A_CUT)
    is_cut = (bodies.str.contains(_CUT) | has_dots).to_numpy()
    is_telling = lengths >= np.where(is_cut, LONG_CUT_BODY, LONG_BODY)
    return (
        ~pl.Series(keys).is_first_distinct().to_numpy()
        | _differs_by_marks(plain, keys, is_short=lengths < LONG_BODY)
        | _shares_an_opening(letters, is_telling)
        | _shares_an_opening(letters.str.reverse(), lengths >= LONG_BODY)
    )


def without_repeats(posts: pl.DataFrame) -> pl.DataFrame:
    """Keep the earliest post of each text; of those with labels, if any has."""
    first_by = {"labels": pl.col("labels").is_null(), "date": pl.col("date")}
    by = [value for name, value in first_by.items() if name in posts]
    order = posts.with_row_index().sort(*by, "index", nulls_last=True)["index"].to_numpy()
    return posts[np.sort(order[~is_copy(posts["text"].gather(order))])]


def _keys(texts: pl.Series) -> np.ndarray:
    batches = batches_of(texts.to_frame("text"))
    return np.concatenate([text_keys(batch["text"].to_list()) for batch in batches])


def _letters(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(r"\b\d\w*|[\W_]+", "").str.to_lowercase()


def _differs_by_marks(plain: pl.Series, keys: np.ndarray, is_short: np.ndarray) -> np.ndarray:
    """Whether each text is an earlier one with marks added, or with marks taken away."""
    marked = pl.DataFrame({"text": plain, "is_short": is_short}).with_row_index("longer")
    marked, text = marked.filter(plain.str.contains("[@#$]")), pl.col("text")
    # The ends of long posts are dealt with by comparing their bodies.
    versions = [marked.with_columns(text.str.replace_all(_MARK, " "))] + [
        marked.filter("is_short").with_columns(text.str.replace(first, "").str.replace(last, ""))
        for first in (_NOTHING, _FIRST_MARK, _FIRST_MARKS)
        for last in (_NOTHING, _LAST_MARK, _LAST_MARKS)
    ]
    shortened = pl.concat(versions).unique(["longer", "text"])
    shortened = shortened.filter(_letters(shortened["text"]).str.len_chars() >= SHORTEST_ORIGINAL)
    originals = pl.DataFrame({"key": keys}).with_row_index("shorter").group_by("key").min()
    pairs = shortened.with_columns(key=_keys(shortened["text"])).join(originals, "key")
    pairs = pairs.filter(pl.col("longer") != pl.col("shorter"))
    found = np.zeros(len(plain), bool)
    found[np.maximum(pairs["longer"].to_numpy(), pairs["shorter"].to_numpy())] = True
    return found


def _shares_an_opening(letters: pl.Series, is_telling: np.ndarray) -> np.ndarray:
    """Whether each body opens an earlier one, or an earlier one opens it.

    In sorted order, the bodies that open with a given one follow it at once.
    """
    bodies = pl.DataFrame({"body": letters, "is_telling": is_telling}).with_row_index("post")
    ordered = bodies.sort("body", ~pl.col("is_telling"), "post")
    found = np.zeros(len(letters), bool)
    # The bodies that open the current one: each with its post, and the earliest post up to it.
    openers: list[tuple[str, int, int]] = []
    for post, body, tells in ordered.iter_rows():
        while openers and not body.startswith(openers[-1][0]):
            openers.pop()
        earliest = openers[-1][2] if openers else post
        found[post] |= earliest < post
        for _, opener, _ in openers:
            found[opener] |= post < opener
        if tells and not (openers and openers[-1][0] == body):
            openers.append((body, post, min(earliest, post)))
    return found
