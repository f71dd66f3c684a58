"""Storing a model's records as JSON and arrays. Only the records listed here can be read back."""

import dataclasses
import importlib
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kgtopic.errors import KgtopicError

# A record's name and its fields' names are part of the file format.
_MODULES = {
    "Baseline": "learners.baselines",
    "Constraints": "learners.constraints",
    "Ctm": "learners.ctm.learner",
    "Drift": "models.drift",
    "DriftGauge": "models.drift",
    "Durable": "learners.durable",
    "EncoderIdentity": "features.encoders.onnx",
    "Scorer": "linking.scorer",
    "EntityView": "learners.ctm.texts",
    "Likeness": "learners.vectors",
    "NameModel": "learners.durable",
    "PaperModel": "learners.paper_models",
    "StoredTransformer": "learners.ctm.network",
    "StrayTopics": "models.stray_topics",
    "Svm": "learners.kernel_svm",
    "TfIdf": "learners.vectors",
    "TopicSvm": "learners.paper_models",
    "ViewModel": "learners.durable",
    "Vocabulary": "features.vocabulary",
}


def flattened(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """A value as JSON, with its arrays moved into `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[str(len(arrays))] = value
        return {"array": str(len(arrays) - 1)}
    if isinstance(value, csr_array):
        return {
            "sparse": flattened([value.data, value.indices, value.indptr], arrays),
            "shape": value.shape,
        }
    if dataclasses.is_dataclass(value):
        stored = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return {"record": type(value).__name__} | flattened(stored, arrays)
    if isinstance(value, dict):
        return {"fields": {name: flattened(item, arrays) for name, item in value.items()}}
    if isinstance(value, list) and not all(isinstance(item, str) for item in value):
        return [flattened(item, arrays) for item in value]
    return value


def restored(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Undo `flattened`."""
    if isinstance(value, list):
        return [item if isinstance(item, str) else restored(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "sparse" in value:
        return csr_array(
            tuple(part.copy() for part in restored(value["sparse"], arrays)), shape=value["shape"]
        )
    fields = {name: restored(item, arrays) for name, item in value["fields"].items()}
    if "record" not in value:
        return fields
    if value["record"] not in _MODULES:
        raise KgtopicError(
            f"The model holds a {value['record']}, which this kgtopic does not know."
        )
    return getattr(
        importlib.import_module(f"kgtopic.{_MODULES[value['record']]}"), value["record"]
    )(**fields)
