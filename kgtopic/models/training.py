"""Training a model of any kind."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

# SciPy brings a BLAS of its own, which must be loaded before threads can hold it to one core.
import scipy.optimize  # noqa: F401

from kgtopic import __version__
from kgtopic.errors import KgtopicError, counted, listed, suggestion
from kgtopic.features.encoders.onnx import DEFAULT_ENCODER, Encoder, open_encoder
from kgtopic.features.inputs import WORDS, Inputs
from kgtopic.labelling.hashtags import hashtag_labelled
from kgtopic.learners.baselines import BASELINES, fit_baseline
from kgtopic.learners.constraints import Constraints
from kgtopic.learners.durable import fit_durable
from kgtopic.learners.kernel_svm import PAPER_MODELS
from kgtopic.learners.paper_models import BEST_OF_PAPER, fit_paper_model
from kgtopic.learners.targets import Learner, Recipe, Targets
from kgtopic.linking.scorer import fitted_scorer
from kgtopic.models.drift import DriftGauge
from kgtopic.models.model import Model, fields_for
from kgtopic.models.stray_topics import StrayTopics, stray_columns
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.labels import has_several, label_key, nearly_alike
from kgtopic.posts.reader import PostReader, Posts, last_day
from kgtopic.posts.repeats import without_repeats
from kgtopic.snapshot.embedded import Snapshot
from kgtopic.snapshot.store import Dump, snapshot_for
from kgtopic.topics import Topic, Topics, matched_topics, read_potentials, read_topics

logger = logging.getLogger(__name__)

MODELS = ("durable", "ctm", *BASELINES, BEST_OF_PAPER, *PAPER_MODELS)
WITHOUT_GRAPH = (*BASELINES, WORDS)
WITH_ENCODER = ("durable", "encoder", "tfidf+encoder")


def train(
    posts: Posts,
    *,
    model: str = "durable",
    dump: Dump = None,
    graph: bool = True,
    encoder: str | None = DEFAULT_ENCODER,
    topics: Topics = None,
    epoch: str | int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
) -> Model:
    """Train on labelled posts or, if the topics list `hashtags`, on the posts that have those.

    `dump` is by default the newest snapshot dated on or before the last training post;
    `graph=False` does without. `encoder` is a hub name or a folder, or `None` for none. `epoch`
    picks the training posts by date. `options` are those of the model `ctm`.
    """
    reader, described = PostReader.of(posts), read_topics(topics)
    name = checked_model(model, encoder, graph, options)
    period = None if epoch is None else Epoch.parse(epoch)
    by_hashtags = any(topic.hashtags for topic in described) and not reader.has_labels(period)
    if by_hashtags:
        table, hidden = hashtag_labelled(reader, described, fields_for(name), period, seed)
    else:
        table, hidden = reader.to_label(fields_for(name), dated=bool(period)), []
        table = reader.with_labels(period.posts_of(table) if period else table)
        if name != "ctm":
            table = reader.having("labels", table)
    distinct = without_repeats(table)
    if len(distinct) < len(table):
        logger.info(
            "Left out %s posts that repeat an earlier one.", f"{len(table) - len(distinct):,}"
        )
    snapshot = None
    if graph and name not in WITHOUT_GRAPH:
        snapshot = snapshot_for(
            dump, last_day(table), "To go on without the graph, use --no-graph."
        )
    trainer = Trainer(
        distinct,
        snapshot,
        described,
        f"The epoch {period}" if period else reader.name,
        hidden=hidden,
        encoder=open_encoder(encoder) if encoder and name in WITH_ENCODER else None,
    )
    return trainer.fit(name, encoder, seed, options, read_potentials(topics))


def checked_model(
    model: str, encoder: str | None, graph: bool, options: Mapping[str, Any] | None = None
) -> str:
    """A model's name in its own spelling, once it is clear that it can be trained."""
    name = {known.lower(): known for known in MODELS}.get(model.strip().lower())
    if name is None:
        raise KgtopicError(
            f"There is no model {model!r}.{suggestion(model, MODELS)} The models are "
            f"{listed(MODELS, 30)}."
        )
    if ("encoder" in name or name == "ctm") and not encoder:
        raise KgtopicError(f"The model {name} cannot do without an encoder.")
    if name in PAPER_MODELS and name != WORDS and not graph:
        raise KgtopicError(f"The model {name} cannot do without the graph.")
    if name == "ctm":
        from kgtopic.learners.ctm.options import CtmOptions

        CtmOptions.of(options or {})
    elif options:
        raise KgtopicError(f"The options {listed(options)} are for the model ctm, not {name}.")
    return name


class Trainer:
    """Fits any number of models to the same posts, which it links and encodes once."""

    def __init__(
        self,
        posts: pl.DataFrame,
        snapshot: Snapshot | None,
        topics: Sequence[Topic],
        where: str,
        *,
        hidden: Sequence[str] = (),
        encoder: Encoder | None = None,
    ) -> None:
        posts = posts.sort("date", nulls_last=True, maintain_order=True)
        self._unlabelled = posts.filter(pl.col("labels").is_null())
        labelled = _without_stray_lists(posts.filter(pl.col("labels").is_not_null()))
        self.inputs = Inputs(labelled, snapshot, encoder=encoder)
        labels = with_ancestors(self.inputs.posts["labels"], topics)
        self.targets = Targets.of(labels, where, is_exclusive=False if hidden else None)
        self.topics = matched_topics(topics, self.targets.topics)
        self._hidden = list(hidden)
        sizes = dict(
            zip(self.targets.topics, self.targets.matrix.sum(axis=0).tolist(), strict=True)
        )
        for rare, common in nearly_alike(sizes):
            logger.warning(
                "The label %r, on %s, may be a misspelling of %r, on %s. It is kept as a topic.",
                *(
                    part
                    for label in (rare, common)
                    for part in (label, counted(sizes[label], "post"))
                ),
            )

    def fit(
        self,
        name: str,
        encoder: str | None,
        seed: int,
        options: Mapping[str, Any] | None = None,
        potentials: Any = None,
        *,
        graph: bool = True,
    ) -> Model:
        """Train one model."""
        inputs, targets = self.inputs, self.targets
        if inputs.snapshot and (name in WITHOUT_GRAPH or not graph):
            inputs = inputs.without_graph()
        if name == "ctm":
            targets = Targets(targets.topics, targets.matrix, is_exclusive=False)
            options = (
                {"encoder": encoder, **(options or {})} if encoder != DEFAULT_ENCODER else options
            )
        constraints = (
            None
            if targets.is_exclusive
            else Constraints.of(self.topics, targets.topics, potentials)
        )
        opened = inputs.encoder if encoder and name in WITH_ENCODER else None
        recipe = Recipe(
            name,
            bool(opened),
            self.topics,
            seed,
            options or {},
            self._unlabelled,
        )
        strays = stray_columns(targets)
        if len(strays):
            kept = pl.Series(targets.matrix[:, strays].sum(axis=1) == 0)
            others = Targets.of(inputs.posts["labels"].filter(kept), "The other topics")
            learner = _fitter(name)(inputs.with_posts(inputs.posts.filter(kept)), others, recipe)
        else:
            learner = _fitter(name)(inputs, targets, recipe)
        snapshot, dates = inputs.snapshot, inputs.posts["date"].drop_nulls()
        about = {
            "posts": len(inputs),
            "posts_by_topic": targets.matrix.sum(axis=0).tolist(),
            "dates": [str(dates[at].date()) for at in (0, -1) if len(dates)],
            "snapshot": snapshot
            and {"name": snapshot.name, "date": str(snapshot.date), "identity": snapshot.identity},
            "snapshot_postdates_training": bool(
                snapshot and len(dates) and snapshot.date > dates[-1].date()
            ),
            "encoder": opened and {"name": opened.name, "revision": opened.identity.revision},
            "kgtopic": __version__,
            "seed": seed,
        }
        shares = targets.matrix.mean(axis=0)
        gauge = DriftGauge.of(inputs)
        return Model(
            name,
            targets.topics,
            targets.is_exclusive,
            about,
            learner,
            shares,
            gauge,
            constraints,
            self._hidden,
            snapshot,
            fitted_scorer(),
            opened,
            StrayTopics.of(inputs, targets, strays) if len(strays) else None,
            falls_back=name != "ctm",
        )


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


def _fitter(name: str) -> Callable[[Inputs, Targets, Recipe], Learner]:
    if name == "ctm":
        from kgtopic.learners.ctm.fitting import fit_ctm

        return fit_ctm
    return (
        fit_durable if name == "durable" else fit_baseline if name in BASELINES else fit_paper_model
    )


def with_ancestors(labels: pl.Series, topics: Sequence[Topic]) -> pl.Series:
    """Labels with the parents that they imply, which files often leave out."""
    if not any(topic.parents for topic in topics):
        return labels
    names = [
        *labels.explode().drop_nulls().unique(),
        *(t.name for t in topics),
        *(p for t in topics for p in t.parents),
    ]
    spelling = {label_key(name): name for name in reversed(names)}
    parents = {label_key(t.name): [spelling[label_key(p)] for p in t.parents] for t in topics}

    def closed(own: list[str]) -> list[str]:
        for label in own:
            own += [parent for parent in parents.get(label_key(label), []) if parent not in own]
        return own

    return pl.Series(labels.name, list(map(closed, labels.to_list())), labels.dtype)


def label_names(labels: pl.Series, topics: Sequence[Topic]) -> list[str]:
    """Every label that some post has or implies."""
    return sorted(with_ancestors(labels.drop_nulls(), topics).explode().drop_nulls().unique())
