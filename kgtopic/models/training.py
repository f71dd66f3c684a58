"""Training a model of any kind."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from kgtopic import defaults
from kgtopic.errors import KgtopicError, counted, listed
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.features.graph_summary import GraphSummary
from kgtopic.features.inputs import Inputs
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.labelling.codebook import codebook_labelled
from kgtopic.labelling.hashtags import hashtag_labelled
from kgtopic.labelling.hierarchy import label_names
from kgtopic.learners import LEARNERS
from kgtopic.learners.learner import Learner, Need, TrainingSet
from kgtopic.learners.paper_grid import needs_roots, views_in
from kgtopic.linking.coverage import coverage_note
from kgtopic.models.model import Model
from kgtopic.models.trainer import Trainer, encoder_for
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.reader import PostReader, Posts, last_day
from kgtopic.posts.repeats import without_repeats
from kgtopic.snapshot.interface import Snapshot
from kgtopic.snapshot.store import WITHOUT_GRAPH, Dump, lack_of_graph, postdating_note, snapshot_for
from kgtopic.text.detection import Languages, language_name
from kgtopic.text.languages import ENGLISH, Language
from kgtopic.topics import Topic, Topics, read_potentials, read_topics, topics_among

logger = logging.getLogger(__name__)


def train(
    posts: Posts,
    *,
    model: str = defaults.LEARNER,
    dump: Dump = None,
    graph: bool = True,
    encoder: str | None = defaults.AUTO,
    topics: Topics = None,
    epoch: str | int | None = None,
    seed: int = defaults.SEED,
    options: Mapping[str, Any] | None = None,
) -> Model:
    """Train on labelled posts, or on unlabelled ones by the topics' `description` or `hashtags`.

    `dump` is by default the newest snapshot dated on or before the last training post;
    `graph=False` does without. `encoder` is a hub name or a folder, `auto` for the model's
    usual one, or `None`. `epoch` picks the training posts by date. `options` are the model's own.

    >>> model = kgtopic.train("posts.csv", epoch=2010, encoder=None)
    >>> model.predict(["Worried about Keravel tonight"])["label"].tolist()
    ['Disaster']
    """
    reader, described = PostReader.of(posts), read_topics(topics)
    learner = LEARNERS[model].configure(graph=graph, encoder=encoder, options=options or {})
    fields = ["links", *learner.fields]
    period = None if epoch is None else Epoch.parse(epoch)
    by_codebook = any(topic.description for topic in described)
    hidden: list[str] = []
    if by_codebook:
        table = reader.cells(["labels", "date", *fields]).filter("usable")
        table = reader.with_labels(period.posts_of(table) if period else table)
        by_codebook = table["labels"].has_nulls()
    elif any(topic.hashtags for topic in described) and not reader.has_labels(period):
        table, hidden = hashtag_labelled(reader, described, fields, period, seed)
    else:
        table = reader.to_label(fields, dated=bool(period))
        table = reader.with_labels(period.posts_of(table) if period else table)
        if not learner.uses_unlabelled:
            table = reader.having("labels", table)
    distinct = without_repeats(table)
    if len(distinct) < len(table):
        logger.info("Left out %s.", counted(len(table) - len(distinct), "repeated post"))
    languages = Languages.of(distinct["text"])
    snapshot = _snapshot_for(learner, dump, table, languages.main) if graph else None
    if languages.main is not ENGLISH:
        logger.info("The posts are in %s.", language_name(languages.main.code))
    opened = encoder_for([learner], encoder, languages)
    if by_codebook:
        distinct, described = _from_codebook(
            distinct,
            described,
            opened or encoder_for([LEARNERS[defaults.LEARNER]], encoder, languages),
            snapshot,
            seed,
        )
    trainer = Trainer(
        distinct,
        lambda labelled: Inputs(labelled, snapshot, language=languages.main, encoder=opened),
        topics=described,
        potentials=read_potentials(topics),
        where=f"The epoch {period}" if period else reader.name,
        hidden=hidden,
        seed=seed,
    )
    fitted = trainer.fit(learner)
    usual = fitted.gauge.usual
    few_links = coverage_note(snapshot, usual.names, usual.unlinked_names)
    for note in filter(None, [postdating_note(snapshot, last_day(table)), few_links]):
        logger.info("%s", note)
    _tell_of_graphs(trainer.training, fitted.classifier.chosen_model)
    return replace(fitted, about=fitted.about | {"codebook": True}) if by_codebook else fitted


def _snapshot_for(
    learner: Learner, dump: Dump, posts: pl.DataFrame, language: Language
) -> Snapshot | None:
    if learner.graph is Need.NONE:
        return None
    note = lack_of_graph(dump, last_day(posts), language.code)
    if note and learner.graph is Need.OPTIONAL:
        logger.info("%s", note)
        return None
    return snapshot_for(dump, last_day(posts), WITHOUT_GRAPH, language.code)


def _tell_of_graphs(training: TrainingSet, model: str | None) -> None:
    """Describe the topic graphs that one of the paper's SVMs was weighted by."""
    if not (model and needs_roots(model)):
        return
    for label, topic in training.topics.items():
        if topic.has_roots:
            summary = GraphSummary.of(TopicGraph(training.inputs.graph, topic))
            summary.reaching(training.inputs, label).log([view.facet for view in views_in(model)])


def _from_codebook(
    posts: pl.DataFrame,
    topics: list[Topic],
    encoder: Encoder | None,
    snapshot: Snapshot | None,
    seed: int,
) -> tuple[pl.DataFrame, list[Topic]]:
    """The posts to train on, and the topics that any of them has."""
    if encoder is None:
        raise KgtopicError(
            "Labelling posts by the topics' descriptions needs an encoder. Leave out --no-encoder."
        )
    labelled = codebook_labelled(posts, topics, encoder=encoder, snapshot=snapshot, seed=seed)
    given = posts["labels"].count()
    logger.info(
        "The descriptions labelled %s, beside %s that had a label.",
        counted(len(labelled) - given, "post"),
        f"{given:,}",
    )
    found = topics_among(topics, label_names(labelled["labels"], topics))
    if missing := {topic.name for topic in topics} - {topic.name for topic in found}:
        logger.warning("No post fits the topic %s, so the model lacks it.", listed(sorted(missing)))
    return labelled, found
