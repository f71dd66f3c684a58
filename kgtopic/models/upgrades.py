"""Bringing the header of an older model file to the next format."""

from collections.abc import Iterator
from typing import Any

from kgtopic.archive import Arrays, Header
from kgtopic.features.encoders.encoder import EncoderIdentity
from kgtopic.linking.scorer import fitted_scorer
from kgtopic.records import flattened

# The commits at which the hub had encoders that format 2 knows by their digest alone.
_COMMITS = {
    ("Xenova/all-MiniLM-L6-v2", "759c3cd2b7fe7e93"): "751bff37182d3f1213fa05d7196b954e230abad9"
}
_VIEW_NAMES = {"words": "split-words", "classes": "likely-classes"}


def from_format_2(header: Header, arrays: Arrays) -> None:
    """Format 3 holds the linker's weights, describes the encoder in full, and renames views."""
    model = header["fields"]
    about = model["about"]["fields"]
    about |= {"kgtopic": "0.1.0", "seed": None}
    model["scorer"] = flattened(fitted_scorer(version=1), arrays)
    model["classifier"], model["encoder"] = model.pop("learner"), None
    if about["encoder"]:
        name, digest = (about["encoder"]["fields"][key] for key in ("name", "identity"))
        commit = _COMMITS.get((name, digest))
        graph = "onnx/model.onnx" if commit else ""
        identity = EncoderIdentity(name, commit, ((graph, digest),), output="", pooling="mean")
        model["encoder"] = flattened(identity, arrays)
    for record, fields in _records(header):
        if record in ("Likeness", "NameModel"):
            del fields["encoder"]
        elif record == "Vocabulary":
            fields["view"] = _VIEW_NAMES.get(fields["view"], fields["view"])
        elif record == "Durable":
            models = fields["models"]["fields"].items()
            fields["models"]["fields"] = {_VIEW_NAMES.get(name, name): of for name, of in models}
        elif record == "Baseline":
            fields["reads_vectors"] = bool(fields.pop("encoder"))


def _records(value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and the fields of each record in a header."""
    if isinstance(value, dict) and "fields" in value:
        yield from _records(list(value["fields"].values()))
        yield value.get("record", ""), value["fields"]
    elif isinstance(value, list):
        for item in value:
            yield from _records(item)
