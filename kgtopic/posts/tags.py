"""Hashtags and @mentions. `#Café`, `#CAFÉ` and the decomposed `#café` are one tag."""

from functools import cache

import polars as pl

_NOT_TEXT = r"(?i:https?://|www\.)\S+|&#\w+;"
# Regular expressions count these parts of emoji as letters.
_EMOJI_PARTS = r"\x{FE0F}\x{20E3}"
_LETTER = rf"[\w--[{_EMOJI_PARTS}]]"
# The tags of `#a#b` come as one match, to be split afterwards.
_HASHTAGS = r"\B(?:[#＃]\w+)+"
_MENTION = r"\B[@＠]\w+(?:[.@-]\w+)*"


def folded(tags: pl.Expr) -> pl.Expr:
    """Tags in the one spelling by which they are compared, without the sign."""
    plain = tags.str.normalize("NFKC").str.to_lowercase().str.replace_many(_foldings())
    return (
        plain.str.replace_all(r"[\x{FE00}-\x{FE0F}]", "")
        .str.strip_chars()
        .str.strip_prefix("#")
        .str.strip_prefix("@")
    )


@cache
def _foldings() -> dict[str, str]:
    """What full case folding does beyond lower case, as `ß` to `ss`; and `İ` loses its dot."""
    letters = map(chr, range(0x80, 0x2000))
    return {c: c.casefold() for c in letters if c.lower() == c != c.casefold()} | {"i\u0307": "i"}


def hashtags_in(texts: pl.Expr) -> pl.Expr:
    """The distinct hashtags of each text. As on Twitter, `#1` is none."""
    runs = _words_only(texts).str.extract_all(_HASHTAGS).list.join("")
    tags = folded(runs).str.extract_all(r"[^#]*\p{L}[^#]*")
    return tags.list.unique(maintain_order=True)


def mentions_in(texts: pl.Expr) -> pl.Expr:
    """The distinct accounts that each text mentions."""
    accounts = _words_only(texts).str.extract_all(_MENTION).list.eval(folded(pl.element()))
    return accounts.list.unique(maintain_order=True)


def without_hashtags(texts: pl.Series, hidden: list[str]) -> pl.Series:
    """Texts with the given hashtags taken out, however they are written."""
    frame = pl.DataFrame({"text": texts})
    # A stored model may have folded them less fully.
    hidden = pl.select(folded(pl.lit(pl.Series(hidden, dtype=pl.String)))).to_series().to_list()
    has_one = hashtags_in(pl.col("text")).list.eval(pl.element().is_in(hidden)).list.any()
    rows = frame.select(has_one).to_series().arg_true()
    if rows.is_empty():
        return texts
    pieces = pl.col("text").str.extract_all(rf"[#＃]{_LETTER}+|[^#＃]+|[#＃]")
    is_hidden = pl.element().str.contains("^[#＃]") & folded(pl.element()).is_in(hidden)
    kept = pieces.list.eval(pl.when(is_hidden).then(pl.lit(" ")).otherwise(pl.element()))
    return texts.clone().scatter(rows, frame[rows].select(kept.list.join("")).to_series())


def _words_only(texts: pl.Expr) -> pl.Expr:
    return texts.str.replace_all(f"{_NOT_TEXT}|[{_EMOJI_PARTS}]", " ")


def hiding(posts: pl.DataFrame, hashtags: list[str]) -> pl.DataFrame:
    """Posts without some hashtags, and without their own links, which may have come from those."""
    return posts.drop("links", strict=False).with_columns(without_hashtags(posts["text"], hashtags))
