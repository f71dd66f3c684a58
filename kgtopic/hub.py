"""Finding an encoder's files, in a folder or at one commit of the Hugging Face hub."""

import hashlib
import json
import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from kgtopic.errors import KgtopicError

logger = logging.getLogger(__name__)

WAY_OUT = (
    "Give --encoder a hub name or a folder with tokenizer.json and an ONNX or model2vec model, "
    "or train with --no-encoder."
)
_HUB_SECONDS = 10
# How an ONNX file names another that holds its weights: the key `location`, a length, the name.
_EXTERNAL_DATA = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


class EncoderFiles:
    """The files of an encoder. Those of the hub are fetched when first asked for."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.is_folder = Path(name).is_dir()
        if not self.is_folder and not re.fullmatch(r"\w[\w.-]*(?:/\w[\w.-]*)?", name):
            raise KgtopicError(f"There is no folder {name}. {WAY_OUT}")
        self.name = str(Path(name).resolve()) if self.is_folder else name
        self._revision = revision

    @property
    def revision(self) -> str | None:
        """The hub's commit."""
        return None if self.is_folder else self._revision or self._listing[0]

    def has(self, file: str) -> bool:
        """Whether the encoder has a file."""
        return self.path(file).is_file() if self.is_folder else file in self._listing[1]

    def first(self, *files: str) -> str:
        """The first of some files that the encoder has. It must have one."""
        for file in filter(self.has, files):
            return file
        raise KgtopicError(f"The encoder {self.name} has no {' or '.join(files)}. {WAY_OUT}")

    def path(self, file: str) -> Path:
        """Where a file is on this machine."""
        if Path(file).is_absolute() or ".." in Path(file).parts:
            raise KgtopicError(f"The encoder {self.name} names a file outside its folder: {file}.")
        if self.is_folder:
            return Path(self.name, file)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        with _hub_errors(self.name):
            cached = try_to_load_from_cache(self.name, file, revision=self.revision)
            if isinstance(cached, str):
                return Path(cached)
            logger.info("Fetching %s of the encoder %s, once.", file, self.name)
            return Path(hf_hub_download(self.name, file, revision=self.revision))

    def json(self, file: str) -> Any:
        """The contents of a JSON file."""
        try:
            return json.loads(self.path(file).read_bytes())
        except (OSError, json.JSONDecodeError) as error:
            raise KgtopicError(f"Cannot read {file} of the encoder {self.name}: {error}") from error

    def digest(self, file: str) -> str:
        """The start of a file's SHA-256, or an empty string if the folder lacks it."""
        if not self.path(file).is_file():
            return ""
        with self.path(file).open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()[:16]

    def external_data(self, graph: str) -> list[str]:
        """The files beside an ONNX graph that hold its weights."""
        content = self.path(graph).read_bytes()
        names = {
            content[found.end() : found.end() + found[1][0]].decode(errors="replace")
            for found in _EXTERNAL_DATA.finditer(content)
        }
        return [self.first((Path(graph).parent / name).as_posix()) for name in sorted(names)]

    @cached_property
    def _listing(self) -> tuple[str, Collection[str]]:
        return hub_listing(self.name, self._revision)


def hub_listing(name: str, revision: str | None = None) -> tuple[str, Collection[str]]:
    """A hub model's commit and its files; with no connection, those that were fetched before."""
    from huggingface_hub import constants, model_info

    with _hub_errors(name):
        try:
            about = model_info(name, revision=revision, timeout=_HUB_SECONDS)
        except Exception:
            cache = Path(constants.HF_HUB_CACHE, "--".join(["models", *name.split("/")]))
            fetched = list(cache.glob(f"snapshots/{revision or '*'}"))
            if not fetched:
                raise
            newest = max(fetched, key=lambda folder: folder.stat().st_mtime)
            return newest.name, [file.relative_to(newest).as_posix() for file in newest.rglob("*")]
        return str(about.sha), [file.rfilename for file in about.siblings or []]


@contextmanager
def _hub_errors(name: str) -> Iterator[None]:
    try:
        yield
    except KgtopicError:
        raise
    except Exception as error:  # The hub raises its HTTP library's errors as well as its own.
        reason = str(error).strip().partition("\n")[0]
        raise KgtopicError(
            f"{name} is no folder here, and cannot be fetched from the hub: {reason} {WAY_OUT}"
        ) from error
