"""Topic classifiers for short posts that last, built on a dated knowledge graph."""

from importlib import import_module
from typing import Any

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
    "propose_roots": "roots.proposal",
    "read_posts": "posts.reader",
    "score": "studies.score",
    "search_roots": "roots.search",
    "topic_graph": "features.graph_export",
    "topic_weights": "features.weight_tables",
    "train": "models.training",
    "trends": "studies.trends.study",
    "write_report": "studies.page",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'kgtopic' has no attribute {name!r}")
    return getattr(import_module(f"kgtopic.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
