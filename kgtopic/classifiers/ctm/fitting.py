"""Fitting CTM: pre-training on weak labels, fine-tuning with chatter, and calibration."""

import logging

import numpy as np
import polars as pl

from kgtopic.classifiers import linear
from kgtopic.classifiers.ctm.learner import Ctm, tower_ids
from kgtopic.classifiers.ctm.loop import Stage, class_weights, fine_tune
from kgtopic.classifiers.ctm.network import StoredTransformer, Tower, device_named, torch
from kgtopic.classifiers.ctm.options import CtmOptions
from kgtopic.classifiers.ctm.texts import view_texts, weak_labels
from kgtopic.classifiers.model import fields_for
from kgtopic.classifiers.targets import Recipe, Targets
from kgtopic.posts.reader import PostReader
from kgtopic.posts.sampling import draws
from kgtopic.views.inputs import Inputs

logger = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1
FEWEST_HELD_OUT = 30


def fit_ctm(inputs: Inputs, targets: Targets, recipe: Recipe) -> Ctm:
    """Fit on labelled posts and, where topics have `keywords`, on unlabelled ones."""
    options = CtmOptions.of(recipe.options)
    device = device_named(options.device)
    weak, weak_truth, chatter = _by_rules(inputs, targets, recipe, options)
    if len(chatter):
        inputs = Inputs(pl.concat([inputs.posts, chatter], how="diagonal"), inputs.snapshot)
    truth = np.pad(targets.matrix, [(0, len(chatter)), (0, 0)])
    views = [view for view in options.views if (view_texts(inputs, view) != "").any()]
    held_out = _held_out(inputs.posts, recipe.seed)
    train = np.flatnonzero(~held_out)

    with torch.random.fork_rng([]):
        torch.manual_seed(recipe.seed)
        encoders = {"content": options.encoder, "author": options.author_encoder or options.encoder}
        towers = {
            name: Tower.pretrained(encoder, truth.shape[1], options.max_length)
            for name, encoder in encoders.items()
            if name in ("content", *views)
        }
        shares = (truth[train].sum(axis=0) + 0.5) / (len(train) + 1)
        unweighting = -np.log(class_weights(truth[train]))
        towers["content"].head.bias.data = torch.tensor(
            linear.log_odds(shares) - unweighting, dtype=torch.float32
        )

        ids = tower_ids(towers, inputs, views)
        stages = [
            Stage(
                "labels",
                {name: [rows[at] for at in train] for name, rows in ids.items()},
                truth[train],
                options.epochs,
            )
        ]
        if len(weak):
            weak_ids = tower_ids(
                {"content": towers["content"]}, Inputs(weak, inputs.snapshot), views
            )
            stages.insert(0, Stage("rules", weak_ids, weak_truth, options.pretraining_epochs))
        fine_tune(torch.nn.ModuleDict(towers).to(device), stages, options, recipe.seed)

    scale, biases, threshold = 1.0, unweighting, 0.5
    if held_out.any():
        posts = np.flatnonzero(held_out)
        logits = (
            sum(tower.logits([ids[name][at] for at in posts]) for name, tower in towers.items())
            + unweighting
        )
        scale, shift = _calibration(logits, truth[posts])
        biases = scale * unweighting + shift
        threshold = linear.best_threshold(
            linear.probabilities(scale * logits + shift, False), truth[posts]
        )
    return Ctm(
        {name: StoredTransformer.of(tower) for name, tower in towers.items()},
        views,
        scale,
        biases,
        threshold,
    )


def _by_rules(
    inputs: Inputs, targets: Targets, recipe: Recipe, options: CtmOptions
) -> tuple[pl.DataFrame, np.ndarray, pl.DataFrame]:
    """Unlabelled posts that trigger a rule, their weak labels, and the rest: chatter."""
    pool = recipe.unlabelled
    if options.unlabelled:
        pool = pl.concat(
            [pool, PostReader(options.unlabelled).table(fields_for("ctm")).filter("usable")],
            how="diagonal",
        )
    if pool.is_empty() or not any(
        topic.keywords or topic.hashtags for topic in recipe.topics.values()
    ):
        if len(pool):
            logger.warning(
                "Left out %s unlabelled posts: no topic has `keywords` to sort them by.",
                f"{len(pool):,}",
            )
        return pool.clear(), np.zeros(0), pool.clear()
    truth = weak_labels(pool["text"], recipe.topics, targets.topics)
    is_weak = truth.sum(axis=1) > 0
    # More chatter than labelled posts would drown the rare topics.
    chatter = pool.filter(~is_weak).sample(
        min(len(inputs), int((~is_weak).sum())), seed=recipe.seed
    )
    logger.info(
        "The keywords give %s weakly labelled posts, and %s of chatter.",
        f"{is_weak.sum():,}",
        f"{len(chatter):,}",
    )
    return pool.filter(is_weak), truth[is_weak], chatter


def _held_out(posts: pl.DataFrame, seed: int) -> np.ndarray:
    """The posts of a tenth of the authors, which calibrate and are not trained on; or none."""
    authors = posts.select(pl.coalesce(pl.col("author").str.to_lowercase(), "text")).to_series()
    held_out = (draws(authors, seed) < HELD_OUT_SHARE).to_numpy()
    return held_out & (FEWEST_HELD_OUT <= held_out.sum() < len(posts) / 2)


def _calibration(logits: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """One slope and one shift for all topics, most of which have too few posts for their own."""
    cells = logits.reshape(-1, 1)
    slope, shift = linear.fit_linear(
        cells, truth.reshape(-1, 1), np.ones_like(cells), False, 10
    ).ravel()
    return (float(slope), float(shift)) if slope > 0 else (1.0, 0.0)
