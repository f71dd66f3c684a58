"""A post's fields, and the column names that they go by."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import combinations

import polars as pl

from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.posts.dates import parse_dates

# Of several columns for one field, the one named first here is read. Names after the `|` are
# equally likely, so two of them are ambiguous.
_NAMES = {
    "id": "id_str tweet_id status_id post_id id item_id uri |",
    "text": "full_text text tweet_text post_text raw_content tweet selftext | content body "
    "message post sentence headline status_text",
    "date": "date_unixtime date created_at tweet_created_at datetime date_time timestamp "
    "created_utc | created posted_at published published_at posted post_date tweet_date time day "
    "year",
    "labels": "labels label | topic topics category categories class classes target "
    "label_name cats choice choices",
    "author": "author screen_name user_screen_name username author_username handle user user_id "
    "author_id from |",
    "author_name": "author_name display_name user_display_name |",
    "author_bio": "author_bio bio user_description author_description user_bio |",
    "location": "location user_location author_location place |",
    "followers": "followers followers_count user_followers author_followers |",
    "link_url": "link_url expanded_url |",
    "link_title": "link_title |",
    "link_description": "link_description |",
    "media": "media |",
    "links": "links |",
    "picked": "picked |",
}
FIELDS = tuple(_NAMES)
# The cells of a table's first rows, which tell what its names do not.
Sample = Sequence[Sequence[str | None]]
# In an annotation tool's export, these times are those of the annotation.
_ANNOTATION_NAMES = {
    "annotationid",
    "annotator",
    "annotations",
    "leadtime",
    "inputhash",
    "taskhash",
}
_ANNOTATION_TIMES = {"createdat", "updatedat", "timestamp"}
_OTHER_TIMES = re.compile(
    "update|edit|collect|retriev|scrap|crawl|annot|label|user|author|account|join|birth|retweet|quote"
)
_SENTENCE = re.compile(r"[^{\[\x1f].* ")
# The date as the file has it. Asking for it is never an error, as reading it as a date may be.
WRITTEN_DATE = "written_date"


def plain(name: str) -> str:
    """A column's name as it is compared."""
    return re.sub(r"[\W_]+", "", re.sub(r"\((?i:utc|gmt)\)", "", name).casefold())


_RANKED, _LIKELY = (
    {field: list(map(plain, names.split("|")[part].split())) for field, names in _NAMES.items()}
    for part in (0, 1)
)
KNOWN_NAMES = {name for table in (_RANKED, _LIKELY) for names in table.values() for name in names}


def checked_columns(columns: Mapping[str, str]) -> dict[str, str]:
    """A user's choice of columns, by field. An empty name means that the field is not read."""
    chosen = {field.strip().lower(): name for field, name in columns.items()}
    if "label" in chosen:
        chosen["labels"] = chosen.pop("label")
    for field in chosen.keys() - FIELDS:
        raise KgtopicError(
            f"Posts have no field {field!r}.{suggestion(field, FIELDS)} "
            f"The fields are {', '.join(FIELDS)}."
        )
    return chosen


def position_in(name: str) -> int | None:
    """The position, from 0, of a column that a user names as `#6`."""
    return int(name[1:]) - 1 if re.fullmatch(r"#[1-9]\d{0,5}", name) else None


def header_score(cells: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How many cells name a field, or 0 if none names the text."""
    names = {plain(cell) for cell in cells if len(cell) < 200}
    named = {field: name for field, name in chosen.items() if position_in(name) is None}
    texts = [plain(named["text"])] if "text" in named else _RANKED["text"] + _LIKELY["text"]
    # Beside a sentence, `1` is a value.
    is_data = texts[0].isdigit() and any(" " in cell for cell in cells)
    if names.isdisjoint(texts) or is_data:
        return 0
    return len(names & (KNOWN_NAMES | set(map(plain, named.values()))))


def match_columns(
    header: Sequence[str],
    fields: Collection[str],
    chosen: Mapping[str, str],
    where: str,
    sample: Sample = (),
) -> dict[str, int]:
    """The position of the column that holds each of `fields`, for those that have one."""
    taken = {
        field: _named(header, name, where) for field, name in chosen.items() if field in fields
    }
    is_taken = {plain(name) for name in chosen.values() if position_in(name) is None}
    free = {
        at: name
        for at, name in enumerate(map(plain, header))
        if name not in is_taken and at not in map(position_in, chosen.values())
    }
    if not _ANNOTATION_NAMES.isdisjoint(free.values()):
        free = {at: name for at, name in free.items() if name not in _ANNOTATION_TIMES}
    if "cid" in free.values():
        free = {at: name for at, name in free.items() if not _is_moderation(at, free, sample)}
    positions = {}
    if WRITTEN_DATE in fields:
        with suppress(KgtopicError):
            for at in match_columns(header, ["date"], chosen, where, sample).values():
                positions[WRITTEN_DATE] = at
    for field in (field for field in fields if field != WRITTEN_DATE):
        found = taken[field] if field in chosen else _likeliest(field, free, sample)
        if len(found) > 1:
            raise KgtopicError(
                f"{where} has several columns that may hold the {field}: "
                f"{listed(header[position] for position in found)}. "
                f"Choose with --column {field}=NAME, or by position, as in {field}=#{found[0] + 1}."
            )
        if found:
            positions[field] = found[0]
    return positions


def values_at(sample: Sample, position: int) -> list[str]:
    """The cells of one column that are not blank."""
    cells = (row[position] for row in sample if len(row) > position)
    return [cell.strip() for cell in cells if cell and cell.strip()]


def _named(header: Sequence[str], name: str, where: str) -> list[int]:
    """The columns that a user's choice fits."""
    found = [at for at, own in enumerate(header) if own == name]
    if not found and (position := position_in(name)) is not None:
        found = [position] * (position < len(header))
    elif not found:
        found = [at for at, own in enumerate(header) if plain(own) == plain(name)]
    if name and not found:
        raise KgtopicError(
            f"{where} has no column {name!r}.{suggestion(name, header)} "
            f"It has: {listed(filter(None, header), 30)}."
        )
    return found if name else []


def _likeliest(field: str, free: Mapping[int, str], sample: Sample) -> list[int]:
    wanted = [name for name in _RANKED[field] if name in free.values()][:1] or _LIKELY[field]
    found = [at for at, name in free.items() if name in wanted]
    if field == "date" and len(found) != 1:
        unusual = [at for at, name in free.items() if _is_date_name(name)]
        return _one_of_dates(found or unusual, sample) or found
    if field == "text" and not found:
        unusual = [at for at, name in free.items() if name == "data" or name.endswith("text")]
        found = [at for at in unusual if any(map(_SENTENCE.match, values_at(sample, at)))]
        return found or [at for at, name in free.items() if name in ("caption", "desc")]
    return found


def _is_moderation(at: int, names: Mapping[int, str], sample: Sample) -> bool:
    """Whether a column of a Bluesky post is its own `labels`, and not a user's."""
    has_other = any(name in ("label", *_LIKELY["labels"]) for name in names.values())
    are_records = any(re.match(r"[\[\x1f]\{", cell) for cell in values_at(sample, at))
    return names[at] == "labels" and (has_other or are_records)


def _is_date_name(name: str) -> bool:
    return bool(re.search("date|timestamp|create|takenat", name)) and not _OTHER_TIMES.search(name)


def _one_of_dates(positions: Sequence[int], sample: Sample) -> list[int]:
    """Of the columns that hold dates, the most exact, if they agree but for the time zone."""
    columns = {
        at: parse_dates(pl.Series([row[at] for row in sample if len(row) > at], dtype=pl.String))
        for at in positions
    }
    size = min(map(len, columns.values()), default=0)
    times = {at: column[:size] for at, column in columns.items() if column.count()}
    if not times or any(
        ((own - other).abs() > timedelta(1)).any() for own, other in combinations(times.values(), 2)
    ):
        return []
    return [max(times, key=lambda at: (times[at] != times[at].dt.truncate("1d")).sum())]
