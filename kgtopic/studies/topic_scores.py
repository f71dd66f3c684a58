"""The scores of one model's labels, by topic and in all."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from kgtopic.metrics import average_precision, interval, macro_average, precision_recall_f1
from kgtopic.studies.runner import Row
from kgtopic.targets import Targets

_METRICS = ("precision", "recall", "f1")


@dataclass(frozen=True)
class TopicScores:
    """A row for each topic, the row of their summary, and the resamples of macro-F1."""

    rows: list[Row]
    summary: Row
    macro_f1: np.ndarray

    @classmethod
    def of(
        cls,
        chosen: np.ndarray,
        scores: np.ndarray,
        targets: Targets,
        seed: int,
        *,
        absent_count: bool = True,
    ) -> Self:
        """`targets` may have more topics than the model, which then score 0.

        A topic that no post has, but some are given, is in the average only if `absent_count`.
        """
        truth = targets.matrix
        chosen, scores = (
            np.pad(m, [(0, 0), (0, truth.shape[1] - m.shape[1])]) for m in (chosen, scores)
        )
        # As in scikit-learn, a topic counts if a post has it or is given it.
        present = np.flatnonzero((truth | chosen).any(axis=0))
        samples = precision_recall_f1(chosen[:, present], truth[:, present], seed)
        rows = []
        for at, own in zip(present, np.moveaxis(samples, 2, 0), strict=True):
            row: Row = {"topic": targets.topics[at]} | dict(
                zip(_METRICS, own[0].tolist(), strict=True)
            )
            for metric, of_metric in reversed(list(zip(_METRICS, own.T, strict=True))):
                row[f"{metric}_low"], row[f"{metric}_high"] = interval(of_metric)
            positives = int(truth[:, at].sum())
            row["ap"] = (
                float(average_precision(scores[:, at], truth[:, at])[0]) if positives else None
            )
            rows.append(row | {"positives": positives})
        macro_f1 = macro_average(samples[:, 2, truth[:, present].any(axis=0) | absent_count])
        summary = dict(
            zip(("f1", "f1_low", "f1_high"), (macro_f1[0], *interval(macro_f1)), strict=True)
        ) | {
            "accuracy": (chosen == truth).all(axis=1).mean(),
            "median_ap": pl.Series([row["ap"] for row in rows], dtype=pl.Float64).median(),
            "posts": len(truth),
        }
        return cls(rows, summary, macro_f1)
