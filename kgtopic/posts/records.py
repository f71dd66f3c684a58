"""Turning JSON values into posts: platform objects, plain records, and what wraps them."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

import polars as pl

from kgtopic.errors import KgtopicError, listed
from kgtopic.posts.batches import Batcher, batched
from kgtopic.posts.cells import cell_of, column_of
from kgtopic.posts.fields import WRITTEN_DATE, header_score, match_columns, plain, position_in
from kgtopic.posts.json_values import Broken, embedded
from kgtopic.posts.label_shapes import names_in
from kgtopic.posts.platforms import LongTweets, Record, is_moderation, platform_posts, replies_in
from kgtopic.posts.request import Request

# What a user may have added to a platform's object.
_ADDED_FIELDS = ("labels", "links")
_WRAPPERS = (
    "data source payload record records messages posts tweet tweets statuses feed items results "
    "rows hits children chats doc node thread"
).split()
_MAX_LAYOUTS, _PATHS_SHOWN = 256, 5


class Records:
    """Reads the wanted fields of the posts among one file's JSON values."""

    def __init__(self, request: Request, name: str, long_tweets: Sequence[Any] = ()) -> None:
        self._request, self._chosen, self._name = request, request.chosen, name
        self._paths = [path for path in request.chosen.values() if "." in path]
        self._text_path = self._chosen.get("text", "").split(".")[:-1]
        self._long_tweets = LongTweets(long_tweets)
        self._layouts: dict[tuple[str, ...], dict[str, str]] = {}
        self._keys_seen = request.header
        self._first: Record | None = None
        self._has_text = self._has_frame = False

    def batches(
        self, values: Iterator[tuple[int, Any]], batcher: Batcher = batched
    ) -> Iterator[pl.DataFrame]:
        """Posts, with the line that each comes from."""
        posts = ((line, post) for line, value in values for post in self._posts(value))
        fields = {*self._request.fields, "problem"}
        for batch in batcher(posts, lambda row: len(str(row[1].get("text")))):
            if not self._has_text:
                raise self._refusal()
            present = dict.fromkeys(["text", "problem", *(f for _, post in batch for f in post)])
            columns = {
                field: column_of([cell_of(post.get(field)) for _, post in batch])
                for field in present
                if field in fields or field.startswith("+")
            }
            yield pl.DataFrame({**columns, "line": [line for line, _ in batch]})
        if self._keys_seen:
            match_columns(self._keys_seen, self._chosen.keys() & fields, self._chosen, self._name)

    def _refusal(self) -> KgtopicError:
        if not self._first:
            return KgtopicError(f"{self._name} does not hold posts in JSON or JSON Lines.")
        wanted = self._chosen.get("text")
        lack = f"no text at {wanted!r}" if wanted else "no field with the posts' text"
        found = listed(
            f"{key!r}{_KINDS.get(type(value), '')}" for key, value in self._first.items()
        )
        texts = sorted(_texts_in(self._first), key=lambda pair: -pair[1].count(" "))
        advice = listed(
            f"--column {shlex.quote(f'text={path}')} ({text[:40]!r})"
            for path, text in texts[:_PATHS_SHOWN]
        )
        return KgtopicError(
            f"{self._name} has {lack}. Found: {found}." + f" Choose one: {advice}." * bool(texts)
        )

    def _posts(self, value: Any) -> Iterator[Record]:
        if isinstance(value, dict):
            try:
                for each in _each_along(value, self._text_path) if self._text_path else [value]:
                    yield from self._in_object(each)
                if "replies" in value:
                    yield from self._posts(replies_in(value))
            except AttributeError, KeyError, TypeError, IndexError:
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
        record = self._flattened(value)
        keys = self._keys_of(record)
        own = self._fields_of(record, keys)
        posts = None if "text" in self._chosen else platform_posts(value)
        if posts is not None:
            yield from self._of_platform(posts, own)
            return
        text = own["text"] = _joined(own.get("text"))
        if not isinstance(text, dict | list | None):
            self._has_text = True
            yield own
        elif _is_frame(value, text):
            yield from self._in_frame(value)
        elif (inner := _wrapped(value, text, has_fields=bool(keys))) is not None:
            del own["text"]
            # What lies around one post is its own, unless it says otherwise.
            around = own if isinstance(inner, dict) else {}
            if around:
                self._first = self._first or value
            ruling = {"labels": own["labels"]} if "labels" in around else {}
            yield from (around | post | ruling for post in self._posts(inner))
        elif value:
            self._first = self._first or value
            self._has_text = self._has_text or ("text" in keys and text is None)
            problem = text is not None and f"{keys['text']!r} is a list or an object, and no text"
            yield own | {"text": None, "problem": problem or None}

    def _fields_of(self, record: Record, keys: dict[str, str]) -> Record:
        own = {field: record[key] for field, key in keys.items()}
        for field, value in own.items():
            if isinstance(value, dict) and field not in _MAY_BE_NESTED:
                own[field] = _inside(value, field)
        labels, scores = own.get("labels"), record.get("scores")
        if isinstance(labels, list) and isinstance(scores, list) and len(labels) == len(scores):
            own["labels"] = dict(zip(labels, scores, strict=True))
        if "annotations" in record and "labels" not in self._chosen:
            answers = _answers(record["annotations"])
            if len(answers) > 1 and "labels" in self._request.fields:
                options = (f"--column {shlex.quote(f'label={name}')}" for name in answers)
                raise KgtopicError(
                    f"{self._name} has answers to several questions. Choose one: {listed(options)}."
                )
            own["labels"] = next(iter(answers.values()), own.get("labels"))
        return own

    def _of_platform(self, posts: list[Record], own: Record) -> Iterator[Record]:
        added = {f: own[f] for f in own if f in _ADDED_FIELDS or f in self._chosen}
        if is_moderation(added.get("labels"), posts):
            del added["labels"]
        self._has_text = self._has_text or bool(posts)
        for post in posts:
            whole = {"text": self._long_tweets.whole(post["text"]), WRITTEN_DATE: post.get("date")}
            yield post | whole | added

    def _in_frame(self, value: Record) -> Iterator[Record]:
        if self._has_frame:
            raise KgtopicError(f"{self._name}: each record's text is a list, and not a text.")
        self._has_frame = True
        return self._posts(_rows_of_frame(value))

    def _flattened(self, value: Record) -> Record:
        """The record, with what lies in its `meta`, at each dotted path, and beside its text."""
        if isinstance(meta := value.get("meta") or value.get("metadata"), dict):
            beside = {key: item for key, item in meta.items() if plain(key) in _IN_META}
            value = beside | value
        if "annotations" in value and "labels" in self._chosen:
            value = value | _answers(value["annotations"])
        for path in self._paths:
            steps, item = [], value
            for key in path.split("."):
                steps.append(item := embedded(item))
                item = _child(item, key)
            if item is not None:
                for step in steps if path == self._chosen.get("text") else ():
                    value = value | step if isinstance(step, dict) else value
                value = value | {path: item}
        return value

    def _keys_of(self, record: Record) -> dict[str, str]:
        """The key of each field. Records with the same keys are matched once."""
        keys = tuple(record)
        if (layout := self._layouts.get(keys)) is None:
            self._keys_seen[:] = islice(dict.fromkeys([*self._keys_seen, *keys]), 1000)
            # A record may leave out a key, so a chosen one is only missed if no record has it.
            chosen = {
                field: name if _has(keys, name) else "" for field, name in self._chosen.items()
            }
            is_wrapper = not header_score(keys, self._chosen) and _wrapped(record, None, True)
            sample = [[_sampled(value) for value in record.values()]]
            try:
                positions = self._request.positions(keys, self._name, sample, chosen)
            except KgtopicError:
                if not is_wrapper:
                    raise
                positions = {}
            if len(self._layouts) > _MAX_LAYOUTS:
                self._layouts.clear()
            layout = self._layouts[keys] = {field: keys[at] for field, at in positions.items()}
        return layout


_KINDS: dict[type, str] = {list: " (a list)", dict: " (an object)"}
_MAY_BE_NESTED = {"text", "labels", "links", "media"}
_IN_META = ("id", "date", "createdat", "author")


def _has(keys: Sequence[str], name: str) -> bool:
    position = position_in(name)
    return position < len(keys) if position is not None else plain(name) in map(plain, keys)


def _sampled(value: Any) -> str | None:
    return None if isinstance(value, dict | list) else cell_of(value)


def _child(value: Any, key: str) -> Any:
    if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
        return value[int(key)]
    return value.get(key) if isinstance(value, dict) else None


def _joined(text: Any) -> Any:
    """A text that comes in pieces, some of them with a style, as Telegram's does."""
    if isinstance(text, list) and any(isinstance(piece, dict) for piece in text):
        pieces: list[Any] = [
            piece.get("text") if isinstance(piece, dict) else piece for piece in text
        ]
        if all(isinstance(piece, str) for piece in pieces):
            return "".join(pieces)
    return text


def _each_along(value: Any, path: Sequence[str]) -> list[Any]:
    """A record, once for each item of the lists that a path runs through."""
    if isinstance(value, list) and not (path and path[0].isdecimal()):
        return [each for item in value for each in _each_along(item, path)] or [value]
    if isinstance(value, dict) and path and path[0] in value:
        return [value | {path[0]: each} for each in _each_along(value[path[0]], path[1:])]
    return [value]


def _inside(value: Any, field: str) -> Any:
    """What an object holds of a field: its only value, or the one with the field's name."""
    while isinstance(value, dict):
        value = value.get(next(iter(value)) if len(value) == 1 else _key_of(field, tuple(value)))
    return value


@lru_cache(_MAX_LAYOUTS)
def _key_of(field: str, keys: tuple[str, ...]) -> str | None:
    with suppress(KgtopicError, KeyError):
        return keys[match_columns(keys, [field], {}, "")[field]]
    return None


def _answers(annotations: Any) -> Record:
    """For each question of a Label Studio task, the choices that most of its annotations made."""
    if not isinstance(annotations, list) or not all("result" in each for each in annotations):
        return {}
    votes: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for annotation in annotations:
        for result in [] if annotation.get("was_cancelled") else annotation["result"]:
            if result.get("type") in ("choices", "taxonomy"):
                votes[result.get("from_name", "label")][tuple(names_in(result["value"]))] += 1
    return {name: list(counts.most_common(1)[0][0]) or None for name, counts in votes.items()}


def _wrapped(value: Record, text: Any, has_fields: bool) -> Any:
    """The posts inside `{"data": ...}`, or inside an object whose keys are their ids."""
    if isinstance(text, dict):
        return text if header_score(list(text), {}) else None
    for key, item in value.items():
        if plain(key) in _WRAPPERS and isinstance(inner := embedded(item), list | dict):
            return inner
    lists = [item for item in value.values() if isinstance(item, list) and item]
    if not has_fields and lists and all(isinstance(items[0], dict) for items in lists):
        return lists
    if value and all(isinstance(item, dict) for item in value.values()):
        return [{"item_id": key} | item for key, item in value.items()]
    return None


def _texts_in(value: Any, path: str = "") -> Iterable[tuple[str, str]]:
    """The dotted path of each string in a record, with that string."""
    value = embedded(value)
    if isinstance(value, str):
        return [(path, value)] if any(map(str.isalpha, value)) else []
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return _texts_in(value[0], path)
    items = value.items() if isinstance(value, dict) else ()
    return [pair for key, item in items for pair in _texts_in(item, f"{path}.{key}".lstrip("."))]


def _is_frame(value: Record, text: Any) -> bool:
    """Whether an object is a whole table, by columns or as `columns` and `data`."""
    if value.keys() >= {"columns", "data"}:
        return True
    if not text or (isinstance(text, dict) and header_score(list(text), {})):
        return False
    is_indexed = isinstance(text, list) or len(value) > 1 or "0" in text
    return is_indexed and all(
        type(cells) is type(text) and len(cells) == len(text) for cells in value.values()
    )


def _rows_of_frame(value: Record) -> list[Record]:
    if value.keys() >= {"columns", "data"}:
        return [dict(zip(value["columns"], row, strict=False)) for row in value["data"]]
    columns = {
        name: cells if isinstance(cells, dict) else dict(enumerate(cells))
        for name, cells in value.items()
    }
    rows = dict.fromkeys(row for cells in columns.values() for row in cells)
    return [{name: cell_of(cells.get(row)) for name, cells in columns.items()} for row in rows]
