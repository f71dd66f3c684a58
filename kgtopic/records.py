"""Storing a model's parts as JSON and arrays. Only classes marked `@record` can be read back."""

import dataclasses
from collections.abc import Callable
from typing import Any, dataclass_transform

import numpy as np

from kgtopic.errors import KgtopicError

_CLASSES: dict[str, type] = {}


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def record[Class: type](stored_name: str) -> Callable[[Class], Class]:
    """Make a frozen dataclass that a model file can hold.

    `stored_name` and the names of the fields are part of the file format. The class's name is not.
    """

    def register(cls: Class) -> Class:
        _CLASSES[stored_name] = dataclasses.dataclass(frozen=True)(cls)
        return cls

    return register


def flattened(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """A value as JSON, with its arrays moved into `arrays`."""
    from scipy.sparse import csr_array  # `link` uses records, and has no need of SciPy.

    if isinstance(value, np.ndarray) and value.dtype == bool:
        return {"booleans": flattened(value.astype(np.uint8), arrays)}
    if isinstance(value, np.ndarray):
        name = next((name for name, array in arrays.items() if array is value), str(len(arrays)))
        arrays[name] = value
        return {"array": name}
    if isinstance(value, csr_array):
        return {
            "sparse": flattened([value.data, value.indices, value.indptr], arrays),
            "shape": value.shape,
        }
    if dataclasses.is_dataclass(value):
        stored = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        (name,) = (name for name, cls in _CLASSES.items() if cls is type(value))
        return {"record": name} | flattened(stored, arrays)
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
    if "booleans" in value:
        return restored(value["booleans"], arrays).astype(bool)
    if "sparse" in value:
        from scipy.sparse import csr_array

        return csr_array(
            tuple(part.copy() for part in restored(value["sparse"], arrays)), shape=value["shape"]
        )
    fields = {name: restored(item, arrays) for name, item in value["fields"].items()}
    if "record" not in value:
        return fields
    if value["record"] not in _CLASSES:
        raise KgtopicError(
            f"The model holds a {value['record']}, which this kgtopic does not know."
        )
    return _CLASSES[value["record"]](**fields)
