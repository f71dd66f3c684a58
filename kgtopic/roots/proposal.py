"""`roots propose`: roots for each topic, and a topics file that a person can edit."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields
from datetime import date
from typing import Any

from kgtopic.errors import KgtopicError, listed
from kgtopic.features.graph_summary import GraphSummary
from kgtopic.features.inputs import Inputs
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.labelling.hierarchy import label_names, with_ancestors
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.reader import PostReader, Posts, last_day
from kgtopic.posts.repeats import is_copy
from kgtopic.roots.evidence import RootEvidence
from kgtopic.roots.search import RootNames
from kgtopic.snapshot.store import Dump, postdating_note, snapshot_for
from kgtopic.sources.iris import short
from kgtopic.targets import NO_TOPIC
from kgtopic.topics import Topic, Topics, matched_topics, read_topics

logger = logging.getLogger(__name__)

_HEADING = """\
# Roots proposed by kgtopic, the most telling first. Delete those that do not belong, and find more
# with `kgtopic roots search`. Keep `proposed_from`, by which `evaluate` keeps its tests apart.
"""


def propose_roots(
    posts: "Posts | None" = None,
    *,
    dump: Dump = None,
    train: str | int | None = None,
    topics: Topics = None,
) -> list[Topic]:
    """Topics with roots, which any call takes as its `topics`.

    The roots come from the labelled posts of the epoch `train`, by default from all; with no
    labels, from the names, descriptions and keywords of `topics`. Without `topics`, each label
    is one.

    >>> war = kgtopic.propose_roots("posts.csv", train=2010)[-1]
    >>> war.name, sorted(war.categories)
    ('War', ['Armed_forces', 'Battles'])
    """
    described, epoch = read_topics(topics), None if train is None else Epoch.parse(train)
    reader = None if posts is None else PostReader.of(posts)
    if reader and (not described or reader.has_labels(epoch)):
        proposed = _from_posts(reader, dump, epoch, described)
    elif described:
        day = reader and reader.last_day(epoch)
        snapshot = snapshot_for(dump, day or None)
        logger.info("With no labelled posts, the roots come from the words of each topic.")
        proposed = list(map(RootNames(snapshot).rooted, described))
        for topic in filter(lambda topic: topic.has_roots, proposed):
            GraphSummary.of(TopicGraph(snapshot, topic)).log()
    else:
        raise KgtopicError(
            "Name labelled posts, or with --topics a file that describes the topics."
        )
    if rootless := [topic.name for topic in proposed if not topic.has_roots]:
        logger.warning("Found no roots for %s. Try `kgtopic roots search`.", listed(rootless))
    return proposed


def _from_posts(
    reader: PostReader, dump: Dump, epoch: Epoch | None, described: Sequence[Topic]
) -> list[Topic]:
    cells = reader.to_label(["links"], dated=bool(epoch)).sort("date", maintain_order=True)
    posts = reader.having("labels", reader.with_labels(epoch.posts_of(cells) if epoch else cells))
    posts = posts.filter(~is_copy(posts["text"]))
    posts = posts.with_columns(with_ancestors(posts["labels"], described))
    snapshot, labels = snapshot_for(dump, last_day(posts)), label_names(posts["labels"], [])
    if note := postdating_note(snapshot, last_day(posts)):
        logger.info("%s", note)
    topics = matched_topics(described, labels) or {n: Topic(n) for n in labels if n != NO_TOPIC}
    inputs = Inputs(posts, snapshot)
    evidence, proposed = RootEvidence(inputs), []
    for label, topic in topics.items():
        proposed.append(evidence.rooted(topic, label))
        if proposed[-1].has_roots:
            GraphSummary.of(TopicGraph(snapshot, proposed[-1])).reaching(inputs, label).log()
    return proposed


def topics_file(topics: Sequence[Topic], potentials: Mapping[str, Any] | None = None) -> str:
    """The text of a TOML file that reads back as the topics, with one root on a line."""
    lines = [_HEADING]
    for topic in topics:
        lines.append(f"[topics.{_toml(topic.name)}]")
        for field in fields(Topic)[1:]:
            value = getattr(topic, field.name)
            if field.name in ("categories", "classes") and value:
                roots = map(short, value) if field.name == "classes" else value
                lines += [f"{field.name} = [", *(f"    {_toml(root)}," for root in roots), "]"]
            elif value != field.default:
                lines.append(f"{field.name} = {_toml(value)}")
        lines.append("")
    if potentials:
        lines += ["[constraints]", *(f"{key} = {_toml(v)}" for key, v in potentials.items()), ""]
    return "\n".join(lines)


def _toml(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, date):
        return str(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
