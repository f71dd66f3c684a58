"""What other columns say of a post's text, labels and id, by the conventions of common tools.

Those columns are read under names that open with `+`, and `applied` folds them into the fields.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

import polars as pl

from kgtopic.posts.cells import ITEM_MARK
from kgtopic.posts.fields import KNOWN_NAMES, Sample, plain, values_at
from kgtopic.posts.label_shapes import VECTOR

IS_TWEET = "+tweet"
_TOPIC = "+topic "
# A column whose name matches shows who wrote the file.
_MARKS = {
    "+reddit": "^subreddit$|^selftext$|^numcomments$|^commsnum$|upvote",
    "+twarc": "^twarc|^referencedtweets.+id$",
    IS_TWEET: "tweet|^idstr$|screenname$|^twarc",
}
_WITH_LABELS = {"+answer": "^answer$", "+accept": "^accept$", "+names": "^labels?(names?|text)$"}
_FLAG_OR_COUNT = re.compile(
    r"^(?:is|has|num)[A-Z]|(?i:^(?:is|has|n|num)[\W_]|(?:^|[\W_])id$|counts?$|retweet|likes"
    r"|favou?rite[ds]|repl(?:y|ies)|quoted|verified|sensitive$|truncated)"
)
_TRUTHS = {"true": "1", "false": "0"}
# Neighbouring columns of 0 and 1 are topics if they are most of the unknown ones, or this many.
MANY_TOPICS = 4
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}


def helper_columns(
    header: Sequence[str], positions: Mapping[str, int], wanted: Collection[str], sample: Sample
) -> dict[str, int]:
    """The positions of those columns. `wanted` are the fields that the user has left to kgtopic."""
    names, text = list(map(plain, header)), positions["text"]

    def first(pattern: str) -> int | None:
        return next((at for at, name in enumerate(names) if re.search(pattern, name)), None)

    found = {mark: text for mark, pattern in _MARKS.items() if first(pattern) is not None}
    if "text" in wanted and names[text] in ("selftext", "body") and "+reddit" in found:
        found |= {"+title": at} if (at := first("^(?:title|subject)$")) is not None else {}
    if "labels" in wanted:
        found |= {key: at for key, name in _WITH_LABELS.items() if (at := first(name)) is not None}
    if "labels" in wanted and "labels" not in positions:
        found |= {_TOPIC + header[at]: at for at in _topic_columns(header, text, sample)}
    return found


def applied(batch: pl.DataFrame) -> pl.DataFrame:
    """The cells, with what the helper columns say folded in."""
    text, labels = (
        pl.col("text"),
        pl.col("labels") if "labels" in batch else pl.lit(None, pl.String),
    )

    if "+reddit" in batch:
        body = pl.when(~text.str.contains(r"^(?:\[(?:deleted|removed)\])?$")).then(text)
        parts = [pl.col("+title").replace("", None), body] if "+title" in batch else [body]
        whole = pl.concat_str(parts, separator="\n", ignore_nulls=True)
        batch = batch.with_columns(text=whole.str.replace_many(_ENTITIES))
    if "+twarc" in batch:
        batch = batch.with_columns(text=text.str.replace_many(_ENTITIES | {r"\n": "\n"}))
    if "+names" in batch:
        labels = pl.when(labels.str.contains(VECTOR)).then("+names").otherwise(labels)
    if "+answer" in batch:
        # Prodigy: the options that were ticked, or one label that was accepted or rejected.
        answer, ticked = (
            pl.col("+answer"),
            pl.col("+accept") if "+accept" in batch else pl.lit(None),
        )
        labels = (
            pl.when((answer == "ignore") | (answer == "reject") & ticked.is_not_null())
            .then(None)
            .when(answer == "reject")
            .then(pl.lit(ITEM_MARK))
            .otherwise(pl.coalesce(ticked, labels))
        )
    if topics := [name for name in batch.columns if name.startswith(_TOPIC)]:
        cells = [
            pl.col(name).str.strip_chars().str.to_lowercase().replace(_TRUTHS).fill_null("")
            for name in topics
        ]
        names = (
            pl.when(cell.cast(pl.Float64, strict=False) >= 0.5).then(pl.lit(name[len(_TOPIC) :]))
            for name, cell in zip(topics, cells, strict=True)
        )
        listed = ITEM_MARK + pl.concat_str(names, separator=ITEM_MARK, ignore_nulls=True)
        labels = pl.when(pl.any_horizontal(cell != "" for cell in cells)).then(listed)
    return batch.with_columns(labels=labels)


def _topic_columns(header: Sequence[str], text: int, sample: Sample) -> list[int]:
    """The longest run of columns of 0 and 1, or of true and false, if each may be a topic's."""

    def values_of(at: int) -> tuple[str, str] | None:
        if at == text or not header[at] or _FLAG_OR_COUNT.search(header[at]):
            return None
        cells = [cell.lower().removesuffix(".0") for cell in values_at(sample, at)]
        for values in (("0", "1"), ("false", "true")):
            others = sum(cell not in values for cell in cells)
            # One other cell is a slip, or in a row of totals.
            if others <= 1 and 2 * others < len(cells):
                return values
        return None

    runs = [(list(run), values) for values, run in groupby(range(len(header)), values_of) if values]
    run, values = max(runs, key=lambda pair: len(pair[0]), default=([], None))
    unknown = {at for at, name in enumerate(header) if name and plain(name) not in KNOWN_NAMES}
    unknown.discard(text)
    if values == ("0", "1"):
        are_topics = len(run) >= MANY_TOPICS or len(run) > len(unknown) / 2
    else:
        # Platforms have long runs of such flags.
        are_topics = unknown <= set(run)
    return run if are_topics and len(run) > 1 else []
