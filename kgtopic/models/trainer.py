"""Fitting learners to one set of posts, and making models of them."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

# SciPy brings a BLAS of its own, which must be loaded before threads can hold it to one core.
import scipy.optimize  # noqa: F401

from kgtopic import __version__
from kgtopic.errors import counted
from kgtopic.features.encoders import open_encoder
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.features.inputs import Inputs
from kgtopic.labelling.hierarchy import with_ancestors
from kgtopic.labelling.keywords import weak_labels
from kgtopic.learners.constraints import Constraints
from kgtopic.learners.learner import Learner, Need, TrainingSet
from kgtopic.linking.scorer import fitted_scorer
from kgtopic.models.drift import DriftGauge
from kgtopic.models.model import Model
from kgtopic.models.stray_topics import StrayTopics, stray_columns
from kgtopic.models.update import rehearsal_posts
from kgtopic.posts.labels import has_several, nearly_alike
from kgtopic.posts.reader import PostReader, last_day
from kgtopic.snapshot.store import postdating_note
from kgtopic.targets import Targets
from kgtopic.text.detection import Languages
from kgtopic.topics import Topic, matched_topics

logger = logging.getLogger(__name__)


def encoder_for(
    learners: Iterable[Learner], name: str | None, languages: Languages
) -> Encoder | None:
    """Open the encoder for posts in some languages, if any of the learners would use it."""
    if name and any(learner.encoder is not Need.NONE for learner in learners):
        return open_encoder(name, multilingual=not languages.is_mostly_english)
    return None


class Trainer:
    """Fits any number of learners to the same posts, which are linked and encoded once.

    `inputs_of` says how the labelled posts are seen, `where` what messages call them, and
    `hidden` which hashtags labelled them.
    """

    def __init__(
        self,
        posts: pl.DataFrame,
        inputs_of: Callable[[pl.DataFrame], Inputs],
        *,
        topics: Sequence[Topic],
        potentials: Any,
        where: str,
        seed: int,
        hidden: Sequence[str] = (),
    ) -> None:
        posts = posts.sort("date", nulls_last=True, maintain_order=True)
        inputs = inputs_of(_without_stray_lists(posts.drop_nulls("labels")))
        labels = with_ancestors(inputs.posts["labels"], topics)
        targets = Targets.of(labels, where, is_exclusive=False if hidden else None)
        self.training = TrainingSet(inputs, targets, matched_topics(topics, targets.topics), seed)
        self._unlabelled = posts.filter(pl.col("labels").is_null())
        self._potentials, self._hidden = potentials, list(hidden)
        sizes = dict(zip(targets.topics, targets.matrix.sum(axis=0).tolist(), strict=True))
        for rare, common in nearly_alike(sizes):
            logger.warning(
                "The label %r, on %s, may be a misspelling of %r, on %s. It is kept as a topic.",
                *(rare, counted(sizes[rare], "post"), common, counted(sizes[common], "post")),
            )

    def fit(self, learner: Learner, *, graph: bool = True, encoder: bool = True) -> Model:
        """Train one model, perhaps without the snapshot or the encoder."""
        inputs = self.training.inputs.using(
            graph=graph and learner.graph is not Need.NONE,
            encoder=encoder and learner.encoder is not Need.NONE,
        )
        targets = self.training.targets
        if learner.is_always_multilabel:
            targets = replace(targets, is_exclusive=False)
        training = replace(self.training, inputs=inputs, targets=targets)
        constraints = None
        if not targets.is_exclusive:
            constraints = Constraints.of(training.topics, targets.topics, self._potentials)
        strays = stray_columns(targets)
        if len(strays):
            others = inputs.posts.filter(pl.Series(targets.matrix[:, strays].sum(axis=1) == 0))
            training = replace(
                training,
                inputs=inputs.with_posts(others),
                targets=Targets.of(others["labels"], "The other topics"),
            )
        if learner.uses_unlabelled:
            training = self._with_unlabelled(training, learner)
        return Model(
            name=learner.name,
            topics=targets.topics,
            is_exclusive=targets.is_exclusive,
            about=_about(inputs, targets, training.seed) | {"options": learner.chosen_options},
            classifier=learner.fit(training),
            shares=targets.matrix.mean(axis=0),
            gauge=DriftGauge.of(inputs),
            constraints=constraints,
            hidden_hashtags=self._hidden,
            snapshot=inputs.snapshot,
            language=inputs.language,
            scorer=fitted_scorer(),
            encoder=inputs.encoder,
            rehearsals=rehearsal_posts(inputs.posts, training.seed),
            strays=StrayTopics.of(inputs, targets, strays) if len(strays) else None,
            # Other fields, such as the author's, may be evidence where the text is none.
            falls_back=not learner.fields,
        )

    def _with_unlabelled(self, training: TrainingSet, learner: Learner) -> TrainingSet:
        pool = self._unlabelled
        if learner.unlabelled_file:
            more = PostReader(learner.unlabelled_file).table(["links", *learner.fields])
            pool = pl.concat([pool, more.filter("usable")], how="diagonal")
        if len(pool) and any(
            topic.keywords or topic.hashtags for topic in training.topics.values()
        ):
            truth = weak_labels(pool["text"], training.topics, training.targets.topics)
            is_weak = truth.sum(axis=1) > 0
            weak = training.inputs.with_posts(pool.filter(is_weak)), truth[is_weak]
            training, pool = replace(training, weak=weak), pool.filter(~is_weak)
        return replace(training, unlabelled=training.inputs.with_posts(pool))


def _about(inputs: Inputs, targets: Targets, seed: int) -> dict[str, Any]:
    snapshot, encoder, dates = inputs.snapshot, inputs.encoder, inputs.posts["date"].drop_nulls()
    return {
        "posts": len(inputs),
        "posts_by_topic": targets.matrix.sum(axis=0).tolist(),
        "dates": [str(dates[at].date()) for at in (0, -1) if len(dates)],
        "snapshot": snapshot
        and {
            "name": snapshot.name,
            "date": str(snapshot.date),
            "identity": snapshot.identity,
            "language": snapshot.language,
        },
        "snapshot_postdates_training": bool(postdating_note(snapshot, last_day(inputs.posts))),
        "encoder": encoder and {"name": encoder.name, "revision": encoder.identity.revision},
        "languages": Languages.of(inputs.posts["text"]).common,
        "kgtopic": __version__,
        "seed": seed,
    }


def _without_stray_lists(posts: pl.DataFrame) -> pl.DataFrame:
    """One cell with a stray comma must not make the whole model multi-label."""
    sizes = posts["labels"].list.len()
    if (sizes == 0).any() or (sizes == 1).all() or has_several(sizes):
        return posts
    logger.warning(
        "Left out %s with several labels, such as %r, since all others have one.",
        counted((sizes > 1).to_numpy().sum(), "post"),
        ";".join(posts["labels"].filter(sizes > 1)[0]),
    )
    return posts.filter(sizes == 1)
