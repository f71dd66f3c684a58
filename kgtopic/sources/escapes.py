"""Undoing, in bulk, the escapes that releases spell names and texts with."""

import polars as pl


def decoded(spellings: pl.Series) -> pl.Series:
    r"""Undo `\u00FC` and `%C3%BC` escapes, each exactly once."""
    rows = spellings.str.contains(r"[%\\]").arg_true()
    if rows.is_empty():
        return spellings
    escaped = unescaped(spellings.gather(rows))
    # One codec call decodes them all, many times faster than `unquote` on each.
    as_bytes = escaped.str.replace_all("\\", "\\\\", literal=True).str.replace_all(
        r"%([1-9A-Fa-f][0-9A-Fa-f]|0[1-9A-Fa-f])", r"\x$1"
    )
    joined = as_bytes.str.replace_all("\0", " ").str.join("\0").item().encode()
    plain = joined.decode("unicode_escape").encode("latin-1").decode(errors="replace")
    return spellings.clone().scatter(rows, pl.Series([plain]).str.split("\0")[0])


def unescaped(texts: pl.Series) -> pl.Series:
    """Undo the backslash escapes of N-Triples."""
    rows = texts.str.contains("\\", literal=True).arg_true()
    if rows.is_empty():
        return texts
    # The codecs take many texts at once, if none of them holds or spells the mark between them.
    escaped = texts.gather(rows)
    plain = _unescape(escaped.str.join("\0").item()).split("\0")
    return texts.clone().scatter(
        rows, plain if len(plain) == len(rows) else list(map(_unescape, escaped))
    )


def _unescape(text: str) -> str:
    plain = text.encode("ascii", "backslashreplace").decode("unicode_escape", "replace")
    # Old releases write a character past U+FFFF as two escaped surrogates.
    return plain.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
