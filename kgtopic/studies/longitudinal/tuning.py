"""One topic's models: tuned on its validation posts, and scored on its test posts."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl

from kgtopic import defaults
from kgtopic.features.counts import Counts
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.features.inputs import Inputs
from kgtopic.features.views import LONGITUDINAL_VIEWS, view_counts
from kgtopic.learners.learner import Learner, Need, TrainingSet
from kgtopic.learners.rankers import RANKERS, Scorer
from kgtopic.metrics import average_precision
from kgtopic.parallel import in_threads
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.studies.longitudinal.selection import Selection
from kgtopic.studies.longitudinal.splits import ABLATION, TEST, TRAIN, VALIDATION
from kgtopic.targets import Targets
from kgtopic.text.languages import Language

FEATURE_COUNTS = (10**2, 10**3, 10**4, 10**5)
# Logistic regression on other features. Unlike the paper's five, these train without the hashtags.
_GRAPH_VIEWS = [facet.value for facet in Facet]
VARIANTS = {
    "LR-hidden": LONGITUDINAL_VIEWS,
    "LR-graph": _GRAPH_VIEWS,
    "LR+graph": (*LONGITUDINAL_VIEWS, *_GRAPH_VIEWS),
}
MODELS = (*RANKERS, *VARIANTS, defaults.LEARNER)
NEEDING_GRAPH = ("LR-graph", "LR+graph")
NO_FEATURES = "no features"


@dataclass(frozen=True)
class TunedModel:
    """A tuned model's scores for the test posts; `ablated` when tuned as in the ablation."""

    model: str
    setting: str
    validation_ap: float
    scores: np.ndarray
    ablated: np.ndarray | None = None


class ModelSearch:
    """The samples of one topic, and the features that its models share."""

    def __init__(
        self,
        topic: str,
        samples: Mapping[str, pl.DataFrame],
        snapshot: Snapshot | None,
        *,
        language: Language,
        encoder: Encoder | None,
        seed: int,
    ) -> None:
        self._topic, self._seed = topic, seed
        self._samples, self._language = samples, language
        self._truth = {split: posts["positive"].to_numpy() for split, posts in samples.items()}
        self._hidden = {
            split: Inputs(samples[split], snapshot, language=language, encoder=encoder)
            for split in (TRAIN, VALIDATION, TEST)
        }

    @cached_property
    def paper_counts(self) -> dict[str, dict[str, Counts]]:
        """The five kinds by split, with the training hashtags to be seen, as in the paper."""
        return {
            split: view_counts(
                Inputs(posts.with_columns(text="tagged_text"), None, language=self._language),
                LONGITUDINAL_VIEWS,
            )
            for split, posts in self._samples.items()
        }

    @cached_property
    def paper_selection(self) -> Selection:
        """The paper's features, from the training posts alone."""
        return Selection.of(self.paper_counts[TRAIN], self._truth[TRAIN])

    def entries(self, models: Sequence[str], learners: Sequence[Learner]) -> Iterator[TunedModel]:
        """Tune and score each model."""
        if rankers := [model for model in models if model in RANKERS]:
            yield from self._tuned(
                {name: name for name in rankers}, self.paper_selection, self.paper_counts
            )
        for model in filter(VARIANTS.__contains__, models):
            counts = {
                split: view_counts(inputs, VARIANTS[model])
                for split, inputs in self._hidden.items()
            }
            yield from self._tuned(
                {model: "LR"}, Selection.of(counts[TRAIN], self._truth[TRAIN]), counts
            )
        targets = Targets([self._topic], self._truth[TRAIN][:, None], is_exclusive=False)
        for learner in learners:
            uses = {
                "graph": learner.graph is not Need.NONE,
                "encoder": learner.encoder is not Need.NONE,
            }
            seen = {split: inputs.using(**uses) for split, inputs in self._hidden.items()}
            classifier = learner.fit(TrainingSet(seen[TRAIN], targets, seed=self._seed))
            validation, test = (
                classifier.scores(seen[split])[:, 0] for split in (VALIDATION, TEST)
            )
            yield TunedModel(learner.name, "", self._ap(validation, VALIDATION), test)

    def _ap(self, scores: np.ndarray, split: str) -> float:
        return float(average_precision(scores, self._truth[split])[0])

    def _tuned(
        self,
        rankers: Mapping[str, str],
        selection: Selection,
        counts: Mapping[str, Mapping[str, Counts]],
    ) -> Iterator[TunedModel]:
        if selection.table.is_empty():
            validation, test = (np.zeros(len(self._truth[split])) for split in (VALIDATION, TEST))
            for model in rankers:
                yield TunedModel(model, NO_FEATURES, self._ap(validation, VALIDATION), test)
            return
        matrices = {split: selection.matrix(of_split) for split, of_split in counts.items()}
        validations = [split for split in (VALIDATION, ABLATION) if split in matrices]
        sizes = sorted({min(size, len(selection.table)) for size in FEATURE_COUNTS})

        def search(job: tuple[str, int]) -> list[tuple[float, str, Scorer, int]]:
            model, size = job
            top = {split: matrices[split][:, :size] for split in (TRAIN, *validations)}
            grid = list(RANKERS[rankers[model]](top[TRAIN], self._truth[TRAIN], self._seed))
            trials = (
                [
                    (self._ap(score(top[split]), split), f"M={size} {setting}", score, size)
                    for setting, score in grid
                ]
                for split in validations
            )
            return [max(trials_of, key=lambda trial: trial[0]) for trials_of in trials]

        with warnings.catch_warnings():
            # The grid's largest costs leave nothing to converge to.
            warnings.filterwarnings("ignore", "Liblinear failed to converge")
            searches = iter(list(in_threads(search, product(rankers, sizes))))
        for model in rankers:
            by_size = [next(searches) for _ in sizes]
            best = [
                max(trials_of, key=lambda trial: trial[0])
                for trials_of in zip(*by_size, strict=True)
            ]
            scores = [score(matrices[TEST][:, :size]) for _, _, score, size in best]
            yield TunedModel(model, best[0][1], best[0][0], *scores)
