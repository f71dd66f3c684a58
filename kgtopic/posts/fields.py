"""A post's fields, and the column names that they go by."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from kgtopic.errors import KgtopicError, listed, suggestion

# Of several columns for one field, the one named first here is read. Names after the `|` are
# equally likely, so two of them are ambiguous.
_NAMES = {
    "id": "id_str tweet_id status_id post_id id item_id uri |",
    "text": "full_text text tweet_text post_text raw_content tweet | content body message post "
    "sentence headline status_text",
    "date": "date created_at tweet_created_at datetime date_time timestamp | created created_utc "
    "posted_at published published_at posted post_date tweet_date time day year",
    "labels": "labels label | topic topics category categories class classes target label_name",
    "author": "author username screen_name user_screen_name author_username handle user user_id "
    "author_id |",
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
# The date as the file has it. Asking for it is never an error, as reading it as a date may be.
WRITTEN_DATE = "written_date"


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"\((?i:utc|gmt)\)", "", name).casefold())


_RANKED, _LIKELY = (
    {field: list(map(_plain, names.split("|")[part].split())) for field, names in _NAMES.items()}
    for part in (0, 1)
)
_KNOWN = {name for table in (_RANKED, _LIKELY) for names in table.values() for name in names}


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


def header_score(cells: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How many cells name a field, or 0 if none names the text."""
    names = {_plain(cell) for cell in cells if len(cell) < 200}
    texts = [_plain(chosen["text"])] if "text" in chosen else _RANKED["text"] + _LIKELY["text"]
    if names.isdisjoint(texts):
        return 0
    return len(names & (_KNOWN | set(map(_plain, chosen.values()))))


def match_columns(
    header: Sequence[str], fields: Collection[str], chosen: Mapping[str, str], where: str
) -> dict[str, int]:
    """The position of the column that holds each of `fields`, for those that have one."""
    names = list(map(_plain, header))
    taken = set(map(_plain, chosen.values()))
    positions = {}
    if WRITTEN_DATE in fields:
        with suppress(KgtopicError):
            for at in match_columns(header, ["date"], chosen, where).values():
                positions[WRITTEN_DATE] = at
    for field in (field for field in fields if field != WRITTEN_DATE):
        if field in chosen:
            wanted = [_plain(chosen[field])] if chosen[field] else []
            if wanted and wanted[0] not in names:
                raise KgtopicError(
                    f"{where} has no column {chosen[field]!r}.{suggestion(chosen[field], header)} "
                    f"It has: {listed(filter(None, header), 30)}."
                )
        else:
            free = set(names) - taken
            ranked = [name for name in _RANKED[field] if name in free]
            wanted = ranked[:1] or [name for name in _LIKELY[field] if name in free]
        found = [position for position, name in enumerate(names) if name in wanted]
        exact = [position for position in found if header[position] == chosen.get(field)]
        found = exact or found
        if len(found) > 1:
            raise KgtopicError(
                f"{where} has several columns that may hold the {field}: "
                f"{listed(header[position] for position in found)}. "
                f"Choose with --column {field}=NAME, or rename one."
            )
        if found:
            positions[field] = found[0]
    return positions


def no_text_column(where: str, found: Sequence[str]) -> KgtopicError:
    """The error for a table whose text cannot be found."""
    names = listed((repr(name[:40]) for name in found if name), 30)
    return KgtopicError(
        f"{where} has no column with the posts' text. Found: {names}. Name it with "
        "--column text=NAME; for a file with one post a line and no header, use --format lines."
    )
