"""Fitting CTM: pre-training on weak labels, fine-tuning with chatter, and calibration."""

import logging

import numpy as np
import polars as pl

from kgtopic import linear
from kgtopic.errors import counted
from kgtopic.features.inputs import Inputs
from kgtopic.learners.ctm.calibration import Calibration
from kgtopic.learners.ctm.classifier import Ctm, tower_ids
from kgtopic.learners.ctm.loop import Stage, class_weights, fine_tune
from kgtopic.learners.ctm.network import Tower
from kgtopic.learners.ctm.options import CtmOptions
from kgtopic.learners.ctm.texts import ENTITY_VIEW, content_texts, part_texts
from kgtopic.learners.learner import TrainingSet
from kgtopic.posts.sampling import draws
from kgtopic.pretrained import device_named, torch

logger = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1
MIN_HELD_OUT = 30


def fit_ctm(training: TrainingSet, options: CtmOptions) -> Ctm:
    """Fit on labelled posts and, where topics have `keywords`, on unlabelled ones."""
    inputs, targets, device = training.inputs, training.targets, device_named(options.device)
    chatter = _chatter(training)
    if len(chatter):
        inputs = inputs.with_posts(pl.concat([inputs.posts, chatter], how="diagonal"))
    truth = np.pad(targets.matrix, [(0, len(chatter)), (0, 0)])
    views = [view for view in options.views if (part_texts(inputs, view) != "").any()]
    authors = _authors(inputs)
    held_out = _held_out(authors, training.seed)
    train = np.flatnonzero(~held_out)

    with torch.random.fork_rng([]):
        torch.manual_seed(training.seed)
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
        if training.weak and len(training.weak[0]):
            weak, weak_truth = training.weak
            separator = towers["content"].separator
            texts = content_texts(weak, views, separator)
            weak_ids = towers["content"].token_ids(texts)
            stages.insert(
                0, Stage("rules", "content", weak_ids, weak_truth, options.pretraining_epochs)
            )
        fine_tune(torch.nn.ModuleDict(towers).to(device), stages, options, training.seed)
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
        stored={name: towers[name].stored() for name in calibration.slopes},
        read_views=[view for view in views if view != "author" or view in calibration.slopes],
        scale=scale,
        biases=scale * unweighting + calibration.shift,
        threshold=calibration.threshold,
        entities=ENTITY_VIEW,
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


def _chatter(training: TrainingSet) -> pl.DataFrame:
    """Posts that trigger no rule. More than there are labelled ones would drown rare topics."""
    pool = training.unlabelled.posts if training.unlabelled else pl.DataFrame()
    if not training.weak:
        if len(pool):
            logger.warning(
                "Left out %s: no topic has `keywords` to sort them by.",
                counted(len(pool), "unlabelled post"),
            )
        return pool.clear()
    chatter = pool.sample(min(len(training.inputs), len(pool)), seed=training.seed)
    logger.info(
        "The keywords give %s, and %s of chatter.",
        counted(len(training.weak[0]), "weakly labelled post"),
        f"{len(chatter):,}",
    )
    return chatter


def _authors(inputs: Inputs) -> pl.Series:
    """Who wrote each post: by handle, else by name and bio; else each text has its own author."""
    described = part_texts(inputs, "author").replace("", None)
    handle = pl.col("author").str.to_lowercase()
    return inputs.posts.select(pl.coalesce(handle, described, "text")).to_series()


def _held_out(authors: pl.Series, seed: int) -> np.ndarray:
    """The posts of a tenth of the authors, which calibrate and are not trained on; or none."""
    held_out = (draws(authors, seed) < HELD_OUT_SHARE).to_numpy()
    return held_out & (MIN_HELD_OUT <= held_out.sum() < len(authors) / 2)
