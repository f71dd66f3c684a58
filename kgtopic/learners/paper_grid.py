"""The 19 models of Cano, He and Alani, by the blocks of features that each joins."""

from itertools import product

from kgtopic.features.inputs import View
from kgtopic.features.space import SFG, TF_IDF, WEIGHTINGS
from kgtopic.features.views import VIEWS
from kgtopic.snapshot.interface import Facet

# A view's name and a weighting.
Part = tuple[str, str]

_WORDS = [("BoW", TF_IDF)]
_FACETS = [facet.value for facet in Facet]
_VIEW_SETS = {view: [view] for view in _FACETS} | {"Sem": _FACETS, "All": _FACETS}
PAPER_MODELS: dict[str, list[Part]] = {"BoW": _WORDS} | {
    f"{name}_{weighting}": [
        *product(views, WEIGHTINGS[weighting.lower()]),
        *(_WORDS if name == "All" else []),
    ]
    for name, views in _VIEW_SETS.items()
    for weighting in ("SFF", "SFG", "Joint")
}


def views_in(*models: str) -> list[View]:
    """The views that some of the models count."""
    return list(dict.fromkeys(VIEWS[view] for model in models for view, _ in PAPER_MODELS[model]))


def needs_roots(model: str) -> bool:
    """Whether a model weights features by a topic graph."""
    return any(weighting == SFG for _, weighting in PAPER_MODELS[model])
