"""Encoders, which turn texts into vectors."""

from kgtopic import defaults
from kgtopic.features.encoders.encoder import Encoder, EncoderIdentity
from kgtopic.hub import EncoderFiles
from kgtopic.registry import Registry

ENCODERS: Registry[Encoder] = Registry(
    "encoder format",
    __name__,
    {"onnx": "onnx:OnnxEncoder", "bert": "bert:BertEncoder", "model2vec": "static:StaticEncoder"},
)


def open_encoder(name: str, *, multilingual: bool = False) -> Encoder:
    """The encoder in a folder, or the newest commit of that name on the Hugging Face hub.

    For `auto` it is the default one, for English or for many languages.
    """
    usual = defaults.MULTILINGUAL_ENCODER if multilingual else defaults.ENCODER
    files = EncoderFiles(usual if name == defaults.AUTO else name)
    if name == defaults.AUTO and files.has(defaults.ENCODER_WEIGHTS[usual]):
        return ENCODERS.load("onnx").opened(files, defaults.ENCODER_WEIGHTS[usual])
    formats = list(map(ENCODERS.load, ENCODERS))
    weights = files.first(*dict.fromkeys(file for cls in formats for file in cls.weight_files))
    return next(cls for cls in formats if cls.reads(files)).opened(files, weights)


def reopen_encoder(identity: EncoderIdentity, name: str | None = None) -> Encoder:
    """The very encoder that a model was trained with, perhaps under another `name`."""
    return ENCODERS.load(identity.format).reopened(identity, name)
