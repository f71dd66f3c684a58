"""Turning JSON values into posts: platform objects, plain records, and what wraps them."""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

import polars as pl

from kgtopic.errors import KgtopicError
from kgtopic.posts.batches import Batcher, batched
from kgtopic.posts.cells import cell_of, column_of
from kgtopic.posts.fields import WRITTEN_DATE, header_score, match_columns, no_text_column
from kgtopic.posts.json_values import Broken
from kgtopic.posts.platforms import Record, platform_posts

# What a user may have added to a platform's object.
_ADDED_FIELDS = ("labels", "links")


class Records:
    """Reads the wanted fields of the posts among one file's JSON values."""

    def __init__(
        self, fields: Collection[str], chosen: Mapping[str, str], name: str, keys_seen: list[str]
    ) -> None:
        self._fields, self._chosen, self._name = fields, chosen, name
        self._keys_of = lru_cache(maxsize=256)(self._match)
        self._keys_seen = keys_seen
        self._has_text = False

    def batches(
        self, values: Iterator[tuple[int, Any]], batcher: Batcher = batched
    ) -> Iterator[pl.DataFrame]:
        """Posts, with the line that each comes from."""
        posts = ((line, post) for line, value in values for post in self._posts(value))
        for batch in batcher(posts, lambda row: len(str(row[1].get("text")))):
            if not self._has_text:
                self._refuse()
            present = set().union(*(post for _, post in batch))
            columns = {
                field: column_of([cell_of(post.get(field)) for _, post in batch])
                for field in (*self._fields, "problem")
                if field in present or field in ("text", "problem")
            }
            yield pl.DataFrame({**columns, "line": [line for line, _ in batch]})
        if self._keys_seen:
            match_columns(
                self._keys_seen, self._chosen.keys() & self._fields, self._chosen, self._name
            )

    def _refuse(self) -> None:
        if not self._keys_seen:
            raise KgtopicError(f"{self._name} does not hold posts in JSON or JSON Lines.")
        match_columns(self._keys_seen, ["text"], self._chosen, self._name)
        raise no_text_column(self._name, self._keys_seen)

    def _posts(self, value: Any) -> Iterator[Record]:
        if isinstance(value, dict):
            try:
                yield from self._in_object(value)
            except (AttributeError, KeyError, TypeError, IndexError):
                yield {"problem": "not laid out as its platform lays out a post"}
        elif isinstance(value, list):
            for item in value:
                yield from self._posts(item)
        elif isinstance(value, str):
            self._has_text = True
            yield {"text": value}
        elif value is not None:
            yield {"problem": value.reason if isinstance(value, Broken) else "not a post"}

    def _in_object(self, value: Record) -> Iterator[Record]:
        keys = self._keys_of(tuple(value))
        own = {field: value[key] for field, key in keys.items()}
        posts = None if "text" in self._chosen else platform_posts(value)
        if posts is not None:
            # Bluesky's own `labels` are for moderation.
            if "record" in value and keys.get("labels") == "labels":
                del own["labels"]
            added = {f: own[f] for f in own if f in _ADDED_FIELDS or f in self._chosen}
            self._has_text = self._has_text or bool(posts)
            yield from (post | added | {WRITTEN_DATE: post.get("date")} for post in posts)
        elif isinstance(own.get("text"), dict | list) or value.keys() >= {"columns", "data"}:
            yield from self._posts(_rows_of_frame(value))
        elif "text" in own:
            self._has_text = True
            yield own
        elif not own and (inner := _wrapped(value)) is not None:
            yield from self._posts(inner)
        elif value:
            yield own

    def _match(self, keys: tuple[str, ...]) -> dict[str, str]:
        self._keys_seen[:] = islice(dict.fromkeys([*self._keys_seen, *keys]), 1000)
        # A record may leave out a key, so a chosen one is only missed if no record has it.
        chosen = {
            field: name if header_score(keys, {"text": name}) else ""
            for field, name in self._chosen.items()
        }
        positions = match_columns(keys, self._fields, chosen, self._name)
        if "text" not in positions and _looks_like_wrapper(keys):
            return {}
        return {field: keys[position] for field, position in positions.items()}


def _looks_like_wrapper(keys: tuple[str, ...]) -> bool:
    holders = {"data", "posts", "tweets", "statuses", "feed", "items", "results", "records", "rows"}
    return any(key.lower() in holders for key in keys)


def _wrapped(value: Record) -> list[Any] | None:
    """The posts inside `{"data": [...]}`, or inside an object whose keys are their ids."""
    for key, item in value.items():
        if _looks_like_wrapper((key,)) and isinstance(item, list | dict):
            return [item]
    lists = [item for item in value.values() if isinstance(item, list) and item]
    if len(lists) == 1 and isinstance(lists[0][0], dict):
        return lists[0]
    if value and all(isinstance(item, dict) for item in value.values()):
        return [{"item_id": key} | item for key, item in value.items()]
    return None


def _rows_of_frame(value: Record) -> list[Record]:
    """The rows of a data frame that was saved by columns, or as `columns` and `data`."""
    if value.keys() >= {"columns", "data"}:
        return [dict(zip(value["columns"], row, strict=False)) for row in value["data"]]
    columns = {
        name: cells if isinstance(cells, dict) else dict(enumerate(cells))
        for name, cells in value.items()
        if isinstance(cells, dict | list)
    }
    rows = dict.fromkeys(row for cells in columns.values() for row in cells)
    return [{name: cell_of(cells.get(row)) for name, cells in columns.items()} for row in rows]
