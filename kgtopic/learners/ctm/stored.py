"""A transformer as a model file holds it."""

import numpy as np

from kgtopic.records import record


@record("StoredTransformer")
class StoredTransformer:
    """A tower as JSON and arrays, from which it is rebuilt with no download."""

    config: str
    tokenizer: str
    separator: str
    weights: dict[str, np.ndarray]
