"""Views: the families of features that are counted in posts."""

from collections.abc import Iterable

from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs, View
from kgtopic.registry import Registry

VIEWS: Registry[View] = Registry(
    "view",
    __name__,
    {
        "BoW": "words:WORDS",
        "Cat": "graph:GraphView",
        "Prop": "graph:GraphView",
        "Res": "graph:GraphView",
        "Cls": "graph:GraphView",
        "words": "words:WORDS",
        "split-words": "words:SPLIT_WORDS",
        "spellings": "words:SPELLINGS",
        "likely-classes": "graph:LIKELY_CLASSES",
        "descriptions": "descriptions:DESCRIPTIONS",
        "author": "metadata:Author",
        "mention": "metadata:Mentions",
        "location": "metadata:Location",
        "term": "words:Terms",
        "hashtag": "metadata:Hashtags",
    },
)

# The views of Cano, He and Alani; and the five kinds of feature of Bouadjenek and others.
PAPER_VIEWS = ("BoW", "Cat", "Prop", "Res", "Cls")
LONGITUDINAL_VIEWS = ("author", "mention", "location", "term", "hashtag")


def view_counts(inputs: Inputs, names: Iterable[str]) -> dict[str, Counts]:
    """The counts of those of the named views that the inputs' snapshot can give."""
    views = (VIEWS[name] for name in names)
    return {view.name: inputs.counts(view) for view in views if view.is_available(inputs.snapshot)}
