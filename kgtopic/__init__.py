"""Topic classifiers for short posts that last, built on DBpedia as it stood on a date."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgtopic.errors import KgtopicError as KgtopicError
    from kgtopic.features.building import build_features as build_features
    from kgtopic.features.graph_export import meta_graph as meta_graph
    from kgtopic.features.graph_export import topic_graph as topic_graph
    from kgtopic.features.topic_weights import topic_weights as topic_weights
    from kgtopic.features.transformer import GraphFeatures as GraphFeatures
    from kgtopic.linking.output import link as link
    from kgtopic.models.estimator import TopicClassifier as TopicClassifier
    from kgtopic.models.model import load_model as load_model
    from kgtopic.models.training import train as train
    from kgtopic.posts.reader import PostReader as PostReader
    from kgtopic.posts.reader import read_posts as read_posts
    from kgtopic.snapshot.builder.loading import load_dump as load_dump
    from kgtopic.snapshot.endpoint.queries import load_query as load_query
    from kgtopic.snapshot.endpoint.store import Endpoint as Endpoint
    from kgtopic.snapshot.store import open_snapshot as open_snapshot
    from kgtopic.studies.cross_epoch import evaluate as evaluate
    from kgtopic.studies.longitudinal.study import longitudinal as longitudinal
    from kgtopic.studies.page import write_report as write_report

__version__ = "0.2.0"

# Each name is imported when first used, so that the command line starts without any library.
_MODULES = {
    "Endpoint": "snapshot.endpoint.store",
    "GraphFeatures": "features.transformer",
    "KgtopicError": "errors",
    "PostReader": "posts.reader",
    "TopicClassifier": "models.estimator",
    "build_features": "features.building",
    "evaluate": "studies.cross_epoch",
    "link": "linking.output",
    "load_dump": "snapshot.builder.loading",
    "load_model": "models.model",
    "load_query": "snapshot.endpoint.queries",
    "longitudinal": "studies.longitudinal.study",
    "meta_graph": "features.graph_export",
    "open_snapshot": "snapshot.store",
    "read_posts": "posts.reader",
    "topic_graph": "features.graph_export",
    "topic_weights": "features.topic_weights",
    "train": "models.training",
    "write_report": "studies.page",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'kgtopic' has no attribute {name!r}")
    return getattr(import_module(f"kgtopic.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
