"""Fitting CTM: pre-training on weak labels, fine-tuning with chatter, and calibration."""

import logging

import numpy as np
import polars as pl

from kgtopic import linear
from kgtopic.features.inputs import Inputs
from kgtopic.learners.ctm.calibration import Calibration
from kgtopic.learners.ctm.learner import Ctm, tower_ids
from kgtopic.learners.ctm.loop import Stage, class_weights, fine_tune
from kgtopic.learners.ctm.network import StoredTransformer, Tower, device_named, torch
from kgtopic.learners.ctm.options import CtmOptions
from kgtopic.learners.ctm.texts import ENTITY_VIEW, content_texts, view_texts, weak_labels
from kgtopic.learners.targets import Recipe, Targets
from kgtopic.models.model import fields_for
from kgtopic.posts.reader import PostReader
from kgtopic.posts.sampling import draws

logger = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1
FEWEST_HELD_OUT = 30


def fit_ctm(inputs: Inputs, targets: Targets, recipe: Recipe) -> Ctm:
    """Fit on labelled posts and, where topics have `keywords`, on unlabelled ones."""
    options = CtmOptions.of(recipe.options)
    device = device_named(options.device)
    weak, weak_truth, chatter = _by_rules(inputs, targets, recipe, options)
    if len(chatter):
        inputs = inputs.with_posts(pl.concat([inputs.posts, chatter], how="diagonal"))
    truth = np.pad(targets.matrix, [(0, len(chatter)), (0, 0)])
    views = [view for view in options.views if (view_texts(inputs, view) != "").any()]
    authors = _authors(inputs)
    held_out = _held_out(authors, recipe.seed)
    train = np.flatnonzero(~held_out)

    with torch.random.fork_rng([]):
        torch.manual_seed(recipe.seed)
        encoders = {"content": options.encoder, "author": options.author_encoder or options.encoder}
        towers = {
            name: Tower.pretrained(encoder, truth.shape[1], options.max_length)
            for name, encoder in encoders.items()
            if name in ("content", *views)
        }
        ids = tower_ids(towers, inputs, views, ENTITY_VIEW)
        content = [ids["content"][at] for at in train]
        stages = [Stage("labels", "content", content, truth[train], options.epochs)]
        if with_author := [at for at in train.tolist() if "author" in ids and ids["author"][at]]:
            by_author = _by_author(authors, ids["author"], truth, with_author)
            stages.append(Stage("authors", "author", *by_author, options.epochs))
        starts = {stage.tower: _starting_logits(stage.truth) for stage in stages}
        towers = {name: towers[name] for name in starts}
        for name, tower in towers.items():
            tower.head.bias.data = starts[name].clone()
        if len(weak):
            separator = towers["content"].separator
            texts = content_texts(inputs.with_posts(weak), views, separator)
            weak_ids = towers["content"].token_ids(texts)
            stages.insert(
                0, Stage("rules", "content", weak_ids, weak_truth, options.pretraining_epochs)
            )
        fine_tune(torch.nn.ModuleDict(towers).to(device), stages, options, recipe.seed)
    if "author" in towers:
        # It adds only what an author changes: the topics' shares are in the other tower's logits.
        towers["author"].head.bias.data -= starts["author"].to(device)

    posts, unweighting = np.flatnonzero(held_out), -np.log(class_weights(truth[train]))
    logits = {name: towers[name].logits([ids[name][at] for at in posts]) for name in towers}
    logits["content"] += unweighting
    return _calibrated(towers, views, unweighting, Calibration.fit(logits, truth[posts]))


def _calibrated(
    towers: dict[str, Tower], views: list[str], unweighting: np.ndarray, calibration: Calibration
) -> Ctm:
    scale = calibration.slopes["content"]
    for name, slope in calibration.slopes.items():
        for parameter in towers[name].head.parameters():
            parameter.data *= slope / scale
    return Ctm(
        {name: StoredTransformer.of(towers[name]) for name in calibration.slopes},
        [view for view in views if view != "author" or view in calibration.slopes],
        scale,
        scale * unweighting + calibration.shift,
        calibration.threshold,
        ENTITY_VIEW,
    )


def _by_author(
    authors: pl.Series, ids: list[list[int]], truth: np.ndarray, posts: list[int]
) -> tuple[list[list[int]], np.ndarray]:
    """Each author once, with their topics' shares, so that the busiest are not learned by heart."""
    groups = (
        pl.DataFrame({"author": authors.gather(posts), "post": posts})
        .group_by("author", maintain_order=True)
        .agg("post")["post"]
        .to_list()
    )
    return [ids[own[-1]] for own in groups], np.array([truth[own].mean(axis=0) for own in groups])


def _starting_logits(truth: np.ndarray) -> torch.Tensor:
    """The best guess, under the class weights, of a tower that has read nothing."""
    shares = (truth.sum(axis=0) + 0.5) / (len(truth) + 1)
    return torch.tensor(linear.log_odds(shares) + np.log(class_weights(truth)), dtype=torch.float32)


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


def _authors(inputs: Inputs) -> pl.Series:
    """Who wrote each post: by handle, else by name and bio; else each text has its own author."""
    described = view_texts(inputs, "author").replace("", None)
    handle = pl.col("author").str.to_lowercase()
    return inputs.posts.select(pl.coalesce(handle, described, "text")).to_series()


def _held_out(authors: pl.Series, seed: int) -> np.ndarray:
    """The posts of a tenth of the authors, which calibrate and are not trained on; or none."""
    held_out = (draws(authors, seed) < HELD_OUT_SHARE).to_numpy()
    return held_out & (FEWEST_HELD_OUT <= held_out.sum() < len(authors) / 2)
