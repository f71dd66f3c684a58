"""`roots propose`: roots for each topic, from labelled posts or from descriptions."""

import logging
from collections.abc import Sequence

import polars as pl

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
from kgtopic.targets import NO_TOPIC
from kgtopic.text.detection import Languages
from kgtopic.topics import Topic, Topics, matched_topics, read_topics

logger = logging.getLogger(__name__)

# By topic and root.
Reasons = dict[str, dict[str, str]]


def propose_roots(
    posts: Posts | None = None,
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
    return proposal(posts, dump, train, topics)[0]


def proposal(
    posts: Posts | None, dump: Dump, train: str | int | None, topics: Topics
) -> tuple[list[Topic], Reasons]:
    """The topics of `propose_roots`, and the reasons for their roots."""
    described, epoch = read_topics(topics), None if train is None else Epoch.parse(train)
    reasons: Reasons = {}
    reader = None if posts is None else PostReader.of(posts)
    if reader and (not described or reader.has_labels(epoch)):
        proposed, reasons = _from_posts(reader, dump, epoch, described)
    elif described:
        day = reader and reader.last_day(epoch)
        texts = pl.Series([topic.description for topic in described])
        snapshot = snapshot_for(dump, day or None, language=Languages.of(texts).main.code)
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
    return proposed, reasons


def _from_posts(
    reader: PostReader, dump: Dump, epoch: Epoch | None, described: Sequence[Topic]
) -> tuple[list[Topic], Reasons]:
    cells = reader.to_label(["links"], dated=bool(epoch)).sort("date", maintain_order=True)
    posts = reader.having("labels", reader.with_labels(epoch.posts_of(cells) if epoch else cells))
    posts = posts.filter(~is_copy(posts["text"]))
    posts = posts.with_columns(with_ancestors(posts["labels"], described))
    language, labels = Languages.of(posts["text"]).main, label_names(posts["labels"], [])
    snapshot = snapshot_for(dump, last_day(posts), language=language.code)
    if note := postdating_note(snapshot, last_day(posts)):
        logger.info("%s", note)
    topics = matched_topics(described, labels) or {n: Topic(n) for n in labels if n != NO_TOPIC}
    inputs = Inputs(posts, snapshot, language=language)
    evidence, proposed, reasons = RootEvidence(inputs), [], {}
    if not last_day(posts):
        logger.warning("The posts have no dates, so it is up to you to test these roots on others.")
    for label, topic in topics.items():
        proposed.append(evidence.rooted(topic, label))
        reasons[topic.name] = evidence.reasons(proposed[-1], label)
        if proposed[-1].has_roots:
            GraphSummary.of(TopicGraph(snapshot, proposed[-1])).reaching(inputs, label).log()
    return proposed, reasons
