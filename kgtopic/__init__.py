"""Topic classifiers for short posts that last, built on DBpedia as it stood on a date."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgtopic.classifiers.estimator import TopicClassifier as TopicClassifier
    from kgtopic.classifiers.model import load_model as load_model
    from kgtopic.classifiers.training import train as train
    from kgtopic.endpoint.connection import Endpoint as Endpoint
    from kgtopic.endpoint.queries import load_query as load_query
    from kgtopic.errors import KgtopicError as KgtopicError
    from kgtopic.evaluation.cross_epoch import evaluate as evaluate
    from kgtopic.evaluation.longitudinal.study import longitudinal as longitudinal
    from kgtopic.linking.output import link as link
    from kgtopic.posts.reader import PostReader as PostReader
    from kgtopic.posts.reader import read_posts as read_posts
    from kgtopic.report.page import write_report as write_report
    from kgtopic.snapshot.loading import load_dump as load_dump
    from kgtopic.snapshot.store import open_snapshot as open_snapshot
    from kgtopic.weights.building import build_features as build_features
    from kgtopic.weights.graph_export import meta_graph as meta_graph
    from kgtopic.weights.graph_export import topic_graph as topic_graph
    from kgtopic.weights.topic_weights import topic_weights as topic_weights
    from kgtopic.weights.transformer import GraphFeatures as GraphFeatures

__version__ = "0.2.0"

# Each name is imported when first used, so that the command line starts without any library.
_MODULES = {
    "Endpoint": "endpoint.connection",
    "GraphFeatures": "weights.transformer",
    "KgtopicError": "errors",
    "PostReader": "posts.reader",
    "TopicClassifier": "classifiers.estimator",
    "build_features": "weights.building",
    "evaluate": "evaluation.cross_epoch",
    "link": "linking.output",
    "load_dump": "snapshot.loading",
    "load_model": "classifiers.model",
    "load_query": "endpoint.queries",
    "longitudinal": "evaluation.longitudinal.study",
    "meta_graph": "weights.graph_export",
    "open_snapshot": "snapshot.store",
    "read_posts": "posts.reader",
    "topic_graph": "weights.graph_export",
    "topic_weights": "weights.topic_weights",
    "train": "classifiers.training",
    "write_report": "report.page",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'kgtopic' has no attribute {name!r}")
    return getattr(import_module(f"kgtopic.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
