"""Topics as users describe them, in `topics.toml`, `kgtopic.toml` or a dictionary."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from kgtopic import defaults
from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.posts.labels import label_key
from kgtopic.sources.iris import (
    CATEGORY_PREFIX,
    RESOURCE,
    capitalised,
    full,
    is_infobox,
    short,
    title_of,
)

SETTINGS = (
    "topics",
    "posts",
    "output",
    "dump",
    "endpoint",
    "named_graph",
    "columns",
    "constraints",
)

_DAYS = {
    "split": "the first day of validation and a later first day of test",
    "proposed_from": "the first and the last day of the posts that the roots came from",
}

# A path, or a dictionary from each topic's name to its table or to a list of its roots.
type Topics = str | os.PathLike[str] | Mapping[str, Any] | list[Topic] | None


@dataclass(frozen=True)
class Topic:
    """A topic: what it is about, its graph's roots, the words that mark it, and its relatives."""

    name: str
    categories: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    depth: int = defaults.DEPTH
    hashtags: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    split: tuple[date, ...] = ()
    description: str = ""
    # The days of the first and the last labelled post that its roots were proposed from.
    proposed_from: tuple[date, ...] = ()

    @classmethod
    def of_roots(
        cls, roots: str | Sequence[str], name: str = "", depth: int = defaults.DEPTH
    ) -> Topic:
        """A topic from roots such as `War`, a category, and `dbo:MilitaryConflict`, a class."""
        roots = [roots] if isinstance(roots, str) else list(roots)
        iris = {root: full(root.strip().strip("<>")) for root in roots}
        classes = [
            root
            for root, iri in iris.items()
            if is_infobox(iri) or re.match("https?://", title_of(iri))
        ]
        categories = [root for root in roots if root not in classes]
        return _topic(
            name or " + ".join(roots),
            {"categories": categories, "classes": classes, "depth": depth},
            "",
        )

    @property
    def has_roots(self) -> bool:
        """Whether a topic graph can be grown."""
        return bool(self.categories or self.classes)

    @property
    def roots(self) -> list[str]:
        """The categories and then the classes, as a user writes them."""
        return [*self.categories, *map(short, self.classes)]


def spelled_out(name: str) -> str:
    """A topic's name as words: `Law Crime` for `Law_Crime` or `LawCrime`."""
    return re.sub(r"[_&]+|(?<=[a-z])(?=[A-Z])", " ", name)


def read_settings(path: Path) -> dict[str, Any]:
    """The contents of a TOML file, with every top-level key checked."""
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise KgtopicError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise KgtopicError(f"Cannot read {path}: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise KgtopicError(
            f'{path} is not valid TOML: {error}. Text goes in straight quotes, as in ["War"], and '
            'so does a name with spaces: [topics."Law and crime"].'
        ) from error
    return known_keys(settings, SETTINGS, str(path))


def known_keys(table: Any, allowed: Collection[str], where: str) -> dict[str, Any]:
    """A table with its keys in lower case, each of which must be allowed."""
    if not isinstance(table, Mapping):
        raise KgtopicError(f"{where} must be a table of {listed(allowed)}, not {table!r}.")
    lowered = {key.strip().lower(): value for key, value in table.items()}
    for key in lowered:
        if key not in allowed:
            raise KgtopicError(
                f"{where} has an unknown key, {key!r}.{suggestion(key, allowed)} "
                f"The keys are {listed(allowed)}."
            )
    if len(lowered) < len(table):
        raise KgtopicError(f"{where} gives a key twice: {listed(table)}.")
    return lowered


def read_topics(topics: Topics, where: str = "topics") -> list[Topic]:
    """Topics from a TOML file, a dictionary, or a list of `Topic`."""
    if isinstance(topics, str | os.PathLike):
        where, topics = str(topics), read_settings(Path(topics)).get("topics")
        if not topics:
            raise KgtopicError(f"{where} has no [topics.NAME] table.")
    if topics is None or (isinstance(topics, list) and all(isinstance(t, Topic) for t in topics)):
        return topics or []
    if not isinstance(topics, Mapping):
        raise KgtopicError(f"{where}: each topic is a table, [topics.NAME], not {topics!r}.")
    names = [label_key(name) for name in topics]
    if len(set(names)) < len(names):
        raise KgtopicError(f"{where} names a topic twice: {listed(topics, 50)}.")
    return [
        Topic.of_roots(table, name.strip())
        if isinstance(table, str | list | tuple) and where == "topics"
        else _topic(name.strip(), table, f"{where}, topic {name}")
        for name, table in topics.items()
    ]


def read_potentials(topics: Topics) -> Any:
    """The `[constraints]` table beside the topics of a TOML file, if there is one."""
    return (
        read_settings(Path(topics)).get("constraints")
        if isinstance(topics, str | os.PathLike)
        else None
    )


def matched_topics(topics: Sequence[Topic], labels: Sequence[str]) -> dict[str, Topic]:
    """The topics by the label that each stands for, whatever its case."""
    by_key = {label_key(label): label for label in labels}
    keys = [label_key(topic.name) for topic in topics]
    for topic, key in zip(topics, keys, strict=True):
        if key not in by_key:
            raise KgtopicError(
                f"No training post has the label {topic.name}.{suggestion(topic.name, labels)} "
                f"The labels are {listed(labels, 30)}."
            )
    return {by_key[key]: topic for topic, key in zip(topics, keys, strict=True)}


def topics_among(topics: Sequence[Topic], labels: Sequence[str]) -> list[Topic]:
    """The topics that are among the labels, and their exclusions of each other."""
    keys = set(map(label_key, labels))
    return [
        replace(topic, excludes=tuple(name for name in topic.excludes if label_key(name) in keys))
        for topic in topics
        if label_key(topic.name) in keys
    ]


def _topic(name: str, table: Any, where: str) -> Topic:
    values = known_keys(table, list(Topic.__dataclass_fields__)[1:], where)
    depth = values.pop("depth", defaults.DEPTH)
    if type(depth) is not int or depth < 0:
        raise KgtopicError(f"The depth of {name} is a number of steps, 0 or more, not {depth!r}.")
    days = {key: _two_days(values.pop(key), key, where) for key in _DAYS if key in values}
    description = values.pop("description", "")
    if not isinstance(description, str):
        raise KgtopicError(f"{where}: description is text in quotes, not {description!r}.")
    lists = {}
    for key, value in values.items():
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list | tuple) or not all(isinstance(i, str) for i in items):
            raise KgtopicError(f'{where}: {key} is a list of text, like ["a", "b"], not {value!r}.')
        lists[key] = [item.strip() for item in items if item.strip()]
    lists["hashtags"] = re.findall(r"[^\s,;#]+", " ".join(lists.get("hashtags", [])))
    lists["categories"] = list(map(_category_title, lists.get("categories", [])))
    lists["classes"] = [
        full(c.strip("<>") if ":" in c else f"dbo:{c}") for c in lists.get("classes", [])
    ]
    return Topic(
        name,
        depth=depth,
        description=description.strip(),
        **days,
        **{key: tuple(dict.fromkeys(v)) for key, v in lists.items()},
    )


def _two_days(value: Any, key: str, where: str) -> Any:
    with suppress(TypeError, ValueError):
        first, second = (date.fromisoformat(str(day)) for day in value)
        if first < second or (first == second and key == "proposed_from"):
            return first, second
    raise KgtopicError(
        f"{where}: {key} is {_DAYS[key]}, like [2020-06-01, 2020-09-01], not {value!r}."
    )


def _category_title(root: str) -> str:
    title = title_of(full(root)).removeprefix(RESOURCE)
    return capitalised(re.sub(f"(?i)^{CATEGORY_PREFIX}_*", "", title))
