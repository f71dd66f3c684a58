"""Encoders, which turn texts into vectors."""

from kgtopic import defaults
from kgtopic.features.encoders.encoder import Encoder, EncoderIdentity
from kgtopic.hub import EncoderFiles
from kgtopic.registry import Registry

ENCODERS: Registry[Encoder] = Registry(
    "encoder format", __name__, {"onnx": "onnx:OnnxEncoder", "model2vec": "static:StaticEncoder"}
)


def open_encoder(name: str) -> Encoder:
    """The encoder in a folder, or the newest commit of that name on the Hugging Face hub."""
    if name == defaults.AUTO:
        return ENCODERS.load("onnx").opened(
            EncoderFiles(defaults.ENCODER), defaults.ENCODER_WEIGHTS
        )
    files = EncoderFiles(name)
    formats = {file: cls for cls in map(ENCODERS.load, ENCODERS) for file in cls.weight_files}
    weights = files.first(*formats)
    return formats[weights].opened(files, weights)


def reopen_encoder(identity: EncoderIdentity, name: str | None = None) -> Encoder:
    """The very encoder that a model was trained with, perhaps under another `name`."""
    return ENCODERS.load(identity.format).reopened(identity, name)
