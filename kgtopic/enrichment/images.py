"""Media annotations from local images and GIF frames, by a pretrained image classifier."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kgtopic import linear, progress
from kgtopic.archive import Format
from kgtopic.errors import KgtopicError, listed
from kgtopic.hub import hub_listing
from kgtopic.posts.media import is_file_name
from kgtopic.pretrained import device_named, loading, torch, transformers

logger = logging.getLogger(__name__)

FORMAT = Format("set of image categories", version=1, remedy="fit it again")
MAX_FRAMES = 16
MIN_IMAGES = 5
NO_CATEGORY = "none"
# The model's own classes come with no images to set thresholds by.
OWN_THRESHOLD = 0.5


class ImageModel:
    """An image classifier from the hub by name and perhaps commit, or from a folder."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        is_folder = Path(name).is_dir()
        self.name = str(Path(name).resolve()) if is_folder else name
        self.revision = revision or (None if is_folder else hub_listing(name)[0])
        with loading(name):
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                name, revision=self.revision
            )
            self._model = (
                transformers.AutoModelForImageClassification.from_pretrained(
                    name, revision=self.revision
                )
                .to(device_named())
                .eval()
            )
        labels = self._model.config.id2label
        self.classes = [labels[at].partition(",")[0] for at in range(len(labels))]

    def logits(self, path: Path) -> np.ndarray:
        """A (frames x classes) matrix, for frames spread evenly over an animation."""
        from PIL import Image

        try:
            with Image.open(path) as image:
                count, frames = getattr(image, "n_frames", 1), []
                for frame in (
                    np.linspace(0, count - 1, min(count, MAX_FRAMES)).round().astype(int).tolist()
                ):
                    image.seek(frame)
                    frames.append(image.convert("RGB"))
        except (OSError, EOFError, ValueError, Image.DecompressionBombError) as error:
            raise KgtopicError(f"Cannot read the image {path}: {error}") from error
        with torch.no_grad():
            pixels = self._processor(images=frames, return_tensors="pt").to(self._model.device)
            return self._model(**pixels).logits.float().cpu().numpy()


@dataclass(frozen=True)
class Categories:
    """A user's own categories: a linear model of the classifier's logits, with thresholds."""

    image_model: str
    names: list[str]
    coefficients: np.ndarray
    thresholds: np.ndarray
    revision: str | None = None

    @classmethod
    def fit(cls, folder: Path, model: ImageModel, precision: float) -> Categories:
        """Fit to a folder of images for each category, with thresholds set on held-out images."""
        files = {
            sub.name: sorted(f for f in sub.iterdir() if is_file_name(f.name))
            for sub in sorted(folder.glob("[!.]*"))
            if sub.is_dir()
        }
        if len(files) < 2 or min(map(len, files.values())) < MIN_IMAGES or not 0 < precision <= 1:
            found = listed(f"{name} ({len(images)})" for name, images in files.items())
            raise KgtopicError(
                f"{folder} needs two or more folders of at least {MIN_IMAGES} images, "
                f"and the precision must be above 0 and at most 1. Found: {found}."
            )
        paths = [path for images in files.values() for path in images]
        frames = []
        with progress.task("Reading images", len(paths)) as advance:
            for path in paths:
                frames.append(_features(model.logits(path)))
                advance(1)
        names = [name for name in files if name.lower() != NO_CATEGORY]
        truth = np.array([[path.parent.name == name for name in names] for path in paths])
        means, folds = (
            np.array([rows.mean(axis=0) for rows in frames]),
            np.arange(len(paths)) % MIN_IMAGES,
        )

        def fitted(inside: np.ndarray) -> np.ndarray:
            return linear.fit_linear(
                means[inside], truth[inside], np.ones(truth[inside].shape), False, 30
            )

        by_fold = [fitted(folds != fold) for fold in range(MIN_IMAGES)]
        held_out = np.array(
            [_scores(rows, by_fold[fold]) for rows, fold in zip(frames, folds, strict=True)]
        )
        thresholds = np.array(
            [threshold_for(precision, s, t) for s, t in zip(held_out.T, truth.T, strict=True)]
        )
        if never := [
            name for name, threshold in zip(names, thresholds, strict=True) if threshold > 1
        ]:
            logger.warning(
                "%s cannot reach a precision of %s, and will never be given.",
                listed(never),
                precision,
            )
        return cls(model.name, names, fitted(folds >= 0), thresholds, model.revision)

    @classmethod
    def load(cls, path: Path) -> Categories:
        """Read what `save` wrote."""
        archive = FORMAT.read(path)
        fields: dict[str, Any] = archive.header | archive.arrays
        return cls(**fields)

    def save(self, path: Path) -> None:
        """Write one file."""
        arrays = {"coefficients": self.coefficients, "thresholds": self.thresholds}
        header = {"image_model": self.image_model, "revision": self.revision, "names": self.names}
        FORMAT.write(path, header, arrays)


def threshold_for(precision: float, scores: np.ndarray, truth: np.ndarray) -> float:
    """The lowest threshold, just under a positive's score, that reaches the precision; else 2."""
    order = np.argsort(-scores, kind="stable")
    ranked = np.pad(scores[order].astype(float), (0, 1))
    is_enough = np.cumsum(truth[order]) >= precision * np.arange(1, len(order) + 1)
    cuts = np.flatnonzero(is_enough & truth[order] & (ranked[:-1] > ranked[1:]))
    return float(ranked[cuts[-1] : cuts[-1] + 2].mean()) if len(cuts) else 2.0


def annotated(
    media: Sequence[str], folder: Path, model: ImageModel, categories: Categories | None
) -> list[str]:
    """A post's media, with each image file in `folder` replaced by what any of its frames shows."""
    items = []
    for item in media:
        if not is_file_name(item) or "://" in item:
            items.append(item)
            continue
        try:
            if not (folder / item).resolve().is_relative_to(folder.resolve()):
                raise KgtopicError(
                    f"{item} is not inside {folder}; name the images' folder with --folder."
                )
            logits = model.logits(folder / item)
        except KgtopicError as error:
            logger.warning("%s", error)
            items.append(item)
            continue
        if categories:
            names, shown = (
                categories.names,
                _scores(_features(logits), categories.coefficients) >= categories.thresholds,
            )
        else:
            names, shown = (
                model.classes,
                linear.probabilities(logits, True).max(axis=0) >= OWN_THRESHOLD,
            )
        items += [names[at] for at in np.flatnonzero(shown)]
    return list(dict.fromkeys(items))


def _features(logits: np.ndarray) -> np.ndarray:
    return logits / np.maximum(np.linalg.norm(logits, axis=1, keepdims=True), 1e-9)


def _scores(frames: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return linear.probabilities(linear.linear_logits(frames, coefficients), False).max(axis=0)
