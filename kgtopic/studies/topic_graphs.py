"""The topic graphs of an evaluation: whose posts their roots may have seen, and their report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from kgtopic.errors import KgtopicError, listed
from kgtopic.features.graph_summary import GraphSummary, better_roots
from kgtopic.features.inputs import Inputs
from kgtopic.features.topic_weights import TopicGraph, known_roots, with_known_roots
from kgtopic.learners.paper_grid import PAPER_MODELS, needs_roots, views_in
from kgtopic.posts.epochs import Epoch
from kgtopic.roots.evidence import RootEvidence
from kgtopic.snapshot.interface import Facet, Roots
from kgtopic.studies.figures import Branch, Section, Tree
from kgtopic.studies.grids import Tables, groups, listing, main_rows
from kgtopic.studies.periods import Transfer
from kgtopic.studies.runner import Row, Runner
from kgtopic.topics import Topic

TABLES = ("topic_graphs", "topic_roots")
ROOTS_DRAWN, CHILDREN_DRAWN = 8, 3
# Of each root's children, only so many are measured to find the largest.
_CHILDREN_MEASURED = 30


class TrainingRoots:
    """The topics' roots for one training epoch and one snapshot, by label.

    `inputs` holds the epoch's labelled posts. With `propose`, they give every topic its roots.
    """

    def __init__(
        self,
        runner: Runner,
        topics: Mapping[str, Topic],
        inputs: Inputs,
        transfer: Transfer,
        *,
        propose: bool,
    ) -> None:
        self._runner, self._inputs, self._epoch = runner, inputs, transfer.train
        self._summaries: dict[str, GraphSummary] = {}
        self.topics = dict(topics)
        for label, topic in topics.items() if inputs.snapshot else ():
            if propose:
                topic = self._evidence.rooted(topic, label)
            elif inputs.snapshot is not transfer.graphs[0].snapshot:
                topic = self._carried_over(topic)
            _refuse_foresight(topic, transfer)
            self.topics[label] = topic

    def have_seen_training(self, label: str) -> bool:
        """Whether a topic's roots were proposed from posts of the training epoch."""
        days, epoch = self.topics[label].proposed_from, self._epoch
        return bool(days) and days[0] < epoch.end.date() and days[1] >= epoch.start.date()

    def graph(self, label: str) -> TopicGraph | None:
        """A topic's graph, if it has roots."""
        topic = self.topics[label]
        if label not in self._summaries and topic.has_roots and self._inputs.snapshot:
            summary = GraphSummary.of(TopicGraph(self._inputs.graph, topic))
            self._summaries[label] = summary.reaching(self._inputs, label)
        return self._summaries[label].graph if label in self._summaries else None

    def without(self, label: str, held_out: np.ndarray) -> Topic:
        """A topic for models that are scored on some of the training posts, given as rows."""
        topic = self.topics[label]
        if not self.have_seen_training(label):
            return topic
        self._runner.note(
            "For same-epoch scores, proposed roots are proposed again without the held-out posts."
        )
        return self._evidence.rooted(topic, label, held_out)

    def is_too_small(self, label: str, model: str | None) -> bool:
        """Whether a model's scores rest on a graph that is too small. If so, a note says why."""
        if not (model in PAPER_MODELS and needs_roots(model) and self.graph(label)):
            return False
        if flaw := self._summaries[label].flaw([view.facet for view in views_in(model)]):
            name = self._inputs.graph.name
            self._runner.note(
                f"The graph of {label} in {name} is too small to mean much: {flaw}. "
                f"{better_roots(name, self._epoch.name)}"
            )
        return bool(flaw)

    def record(self, tests: Mapping[Epoch, Inputs], about: Row) -> None:
        """Add the graphs that were used to the tables, with their reach in each epoch."""
        for label, summary in self._summaries.items():
            topic, first = summary.graph.topic, {"topic": label, "train": self._epoch.name}
            reach = {self._epoch: summary} | {
                epoch: summary.reaching(inputs, label) for epoch, inputs in tests.items()
            }
            size = {
                "roots": "; ".join(topic.roots),
                "depth": topic.depth,
                "categories": summary.categories,
                "entities": len(summary.graph.entities),
                "in_categories": summary.in_categories,
                "too_small": summary.flaw(),
            }
            rows = (
                {"epoch": epoch.name, "posts": own.posts, "reach": own.reach} | size | about
                for epoch, own in reach.items()
            )
            self._runner.add("topic_graphs", rows, **first)
            self._runner.add(
                "topic_roots", (r | about for r in _top_levels(summary.graph)), **first
            )

    @cached_property
    def _evidence(self) -> RootEvidence:
        return RootEvidence(self._inputs)

    def _carried_over(self, topic: Topic) -> Topic:
        """Roots are written for the main snapshot, and another may lack some."""
        snapshot = self._inputs.graph
        known = with_known_roots(topic, snapshot)
        if not len(snapshot.topic_entities(known_roots(known, snapshot))):
            known = replace(known, categories=(), classes=())
        if lost := [root for root in topic.roots if root not in known.roots]:
            self._runner.note(f"{snapshot.name} lacks roots of {topic.name}: {listed(lost, 5)}.")
        return known


def _refuse_foresight(topic: Topic, transfer: Transfer) -> None:
    for test in transfer.tests if topic.proposed_from else ():
        if topic.proposed_from[1] >= test.start.date():
            raise KgtopicError(
                f"The roots of {topic.name} were proposed from posts up to "
                f"{topic.proposed_from[1]}, so they cannot be tested on {test}. Propose them with "
                f"--train {transfer.train}, or give evaluate --propose-roots."
            )


def _top_levels(graph: TopicGraph) -> Iterator[Row]:
    """The first roots, classes among them, and the largest categories just below each."""
    snapshot, roots = graph.snapshot, graph.roots
    classes = roots.classes[: max(ROOTS_DRAWN - len(roots.categories), ROOTS_DRAWN // 2)]

    def size(category: int, depth: int) -> int:
        return len(snapshot.topic_entities(Roots((category,), (), depth)))

    for root, name in zip(
        roots.categories[: ROOTS_DRAWN - len(classes)], graph.topic.roots, strict=False
    ):
        yield {"root": name, "child": None, "entities": size(root, roots.depth)}
        below = snapshot.topic_categories(Roots((root,), (), min(roots.depth, 1)))
        below = below[below != root][:_CHILDREN_MEASURED]
        sizes = [size(child, roots.depth - 1) for child in below.tolist()]
        names = snapshot.feature_names(Facet.CATEGORY).take(below)
        for count, child in sorted(zip(sizes, names, strict=True), reverse=True)[:CHILDREN_DRAWN]:
            yield {"root": name, "child": child, "entities": count}
    for root, name in zip(classes, graph.topic.roots[len(roots.categories) :], strict=False):
        yield {"root": name, "child": None, "entities": int(snapshot.totals(Facet.CLASS)[root])}


def section(tables: Tables) -> Section:
    """Each topic graph's size and reach, and a drawing of its top levels."""
    graphs = tables["topic_graphs"]
    if graphs.is_empty():
        return Section("Topic graphs", "")
    roots = pl.col("roots").str.split("; ")
    summary = graphs.group_by("topic", "train", "snapshot", maintain_order=True).agg(
        pl.col("roots", "in_categories", "entities", "too_small", "reach").first(),
        later_reach=pl.col("reach").slice(1).mean(),
    )
    summary = summary.with_columns(
        root_count=roots.list.len(), roots=roots.map_elements(lambda r: listed(r, 2), pl.String)
    )
    is_compared = graphs["snapshot"].n_unique() > 1
    formats = dict.fromkeys(
        ["topic", "train", *["snapshot"] * is_compared, "roots", "too_small"], ""
    )
    formats |= {"entities": ",", "in_categories": ",", "reach": ".0%", "later_reach": ".0%"}
    drawn = dict(groups(main_rows(tables["topic_roots"]), "topic", "train"))
    main = summary.unique(["topic", "train"], keep="first", maintain_order=True)
    trees = [
        Tree(f"{topic}, {train}", _branches(drawn[topic, train]), count)
        for topic, train, count in main.select("topic", "train", "root_count").iter_rows()
        if (topic, train) in drawn
    ]
    return Section(
        "Topic graphs",
        "SFG weights come from these. Reach is the share of the topic's posts that link to an "
        "entity of its graph, in the training epoch and in later ones. The drawings show the "
        "first roots and the largest categories below them, each with its entities and a bar on a "
        "logarithmic scale.",
        [listing("Topic graphs", summary, formats), *trees],
        is_printed=True,
    )


def _branches(levels: pl.DataFrame) -> Sequence[Branch]:
    return [
        Branch(
            root,
            part["entities"][0],
            [Branch(*row) for row in part["child", "entities"][1:].rows()],
        )
        for root, part in groups(levels, "root")
    ]
