"""Encoders, which turn texts into vectors."""

from kgtopic.features.encoders.encoder import Encoder, EncoderIdentity
from kgtopic.hub import EncoderFiles
from kgtopic.registry import Registry

ENCODERS: Registry[Encoder] = Registry("encoder format", __name__, {"onnx": "onnx:OnnxEncoder"})


def open_encoder(name: str) -> Encoder:
    """The encoder in a folder, or the newest commit of that name on the Hugging Face hub."""
    files = EncoderFiles(name)
    formats = {file: cls for cls in map(ENCODERS.load, ENCODERS) for file in cls.weight_files}
    return formats[files.first(*formats)].opened(files)


def reopen_encoder(identity: EncoderIdentity, name: str | None = None) -> Encoder:
    """The very encoder that a model was trained with, perhaps under another `name`."""
    return ENCODERS.load(identity.format).reopened(identity, name)
