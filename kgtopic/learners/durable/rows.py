"""The rows that `durable` fits its linear models to, besides TF-IDF."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.arrays import expand, numbered_keys, offsets_of, positions_in, unit_rows
from kgtopic.features.counts import Counts, scaled_rows, squared_norms
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import SPELLINGS
from kgtopic.features.vocabulary import MAX_COEFFICIENTS, inverse_frequencies
from kgtopic.features.word_vectors import WordVectors
from kgtopic.records import record
from kgtopic.text.characters import is_unspaced
from kgtopic.text.keys import SpanKeys
from kgtopic.text.languages import Language

LANDMARKS = 1000
# exp(2 (cos - 1)) is the RBF kernel of unit vectors with gamma 1.
_SHARPNESS = 2.0
NGRAM_SIZES = (3, 4, 5)
# A character of Chinese or Japanese says about as much as three letters.
UNSPACED_SIZES = (1, 2, 3)
MAX_NGRAMS = 40_000


@record("Likeness")
class NystroemFeatures:
    """RBF kernel between a post's vector and those of landmark posts."""

    landmarks: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs, seed: int) -> Self:
        """Draw the landmarks from training posts."""
        chosen = np.random.default_rng(seed).permutation(len(inputs))[:LANDMARKS]
        return cls(inputs.vectors[chosen])

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """The rows of some posts."""
        return self._kernel(inputs.vectors)

    def whitening(self) -> np.ndarray:
        """The matrix that makes a linear model of these rows a kernel one (Nyström's method)."""
        values, directions = np.linalg.eigh(self._kernel(self.landmarks))
        return directions / np.sqrt(np.maximum(values, 1e-4))

    def _kernel(self, vectors: np.ndarray) -> np.ndarray:
        return np.exp(_SHARPNESS * (vectors.astype(float) @ self.landmarks.T.astype(float) - 1))


@dataclass(frozen=True)
class Product:
    """The matrix `left @ right`, which would be ten times as large if it were worked out."""

    left: Any
    right: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0], self.right.shape[1]

    @property
    def T(self) -> Product:
        return Product(self.right.T, self.left.T)

    def __getitem__(self, rows: np.ndarray) -> Product:
        return Product(self.left[rows], self.right)

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        return self.left @ (self.right @ other)

    def astype(self, dtype: Any, copy: bool) -> Product:
        return Product(self.left.astype(dtype, copy=copy), self.right.astype(dtype, copy=copy))


@record("CharacterNgrams")
class CharacterNgrams:
    """TF-IDF of the runs of 3 to 5 letters in a post's words, which see `flood` in `#yycflood`."""

    keys: np.ndarray
    idf: np.ndarray
    # False in older models, which give every script the same sizes.
    by_script: bool = False

    @classmethod
    def of(cls, inputs: Inputs, topics: int) -> Self:
        """Keep the commonest n-grams of the training posts."""
        counts = inputs.counts(SPELLINGS)
        word, keys = _ngrams(counts, inputs.language, by_script=True)
        number, example = numbered_keys(keys)
        uses = np.bincount(number, counts.frequencies()[word], len(example))
        kept = np.sort(
            np.argsort(-uses, kind="stable")[: min(MAX_NGRAMS, MAX_COEFFICIENTS // topics)]
        )
        kept = kept[uses[kept] > 1]
        idf = inverse_frequencies(np.minimum(uses[kept], len(inputs)), len(inputs))
        return cls(keys[example[kept]], idf.astype(np.float32), by_script=True)

    def __call__(self, inputs: Inputs) -> Product:
        """(posts x words) @ (words x n-grams). Rows have length 1 if no two words share one."""
        counts = inputs.counts(SPELLINGS)
        word, keys = _ngrams(counts, inputs.language, by_script=self.by_script)
        column = positions_in(self.keys, keys)
        word, column = word[column >= 0], column[column >= 0]
        offsets = offsets_of(np.bincount(word, minlength=len(counts.keys)))
        cells = (self.idf[column], column.astype(np.int32), offsets.astype(np.int32))
        by_word = csr_array(cells, shape=(len(counts.keys), len(self.keys)))
        lengths = np.sqrt(np.maximum(counts.matrix @ squared_norms(by_word), 1e-30))
        return Product(scaled_rows(counts.matrix.sqrt(), 1 / lengths).astype(np.float32), by_word)


def content_words(counts: Counts, language: Language) -> tuple[list[str], np.ndarray]:
    """The words of some `SPELLINGS`, and which are no stop words, numbers or single letters."""
    words = counts.names_of(counts.keys)
    is_word = pl.Series(words, dtype=pl.String).str.contains(r"^\D.").to_numpy()
    return words, is_word & ~language.is_stop_word(counts.keys)


def _ngrams(
    counts: Counts, language: Language, *, by_script: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each n-gram's word, in order, and its key. `<` and `>` mark the ends of a word."""
    words, is_content = content_words(counts, language)
    letters = np.frombuffer(f"<{'><'.join(words)}>".encode("utf-32-le"), np.uint32)
    sizes = np.fromiter(map(len, words), np.int64, len(words)) + 2
    offsets = offsets_of(sizes)
    is_dense = np.diff(offsets_of(is_unspaced(letters) & by_script)[offsets]) > 0
    word, start = expand(offsets[:-1] + is_dense, (sizes - 2) * (is_content | is_dense))
    end = start[:, None] + np.where(is_dense[word, None], UNSPACED_SIZES, NGRAM_SIZES)
    place, size = np.nonzero(end <= offsets[word + 1, None])
    return word[place], SpanKeys(letters).between(start[place], end[place, size])


@record("StaticRows")
class StaticRows:
    """The mean of a post's word vectors, then the cosine of its nearest word to each anchor."""

    vectors: WordVectors
    anchors: np.ndarray

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """The rows of some posts."""
        return np.vstack(inputs.by_batch(self._of_batch))

    def _of_batch(self, batch: Inputs) -> np.ndarray:
        counts = batch.counts(SPELLINGS)
        words, is_content = content_words(counts, batch.language)
        matrix, vectors = counts.matrix.astype(np.float32), self.vectors(words)
        nearest = np.zeros((len(batch), len(self.anchors)), np.float32)
        if len(self.anchors):
            cosines = unit_rows(vectors) @ self.anchors.T * is_content[:, None]
            filled = np.flatnonzero(np.diff(matrix.indptr))
            nearest[filled] = np.maximum.reduceat(cosines[matrix.indices], matrix.indptr[filled])
        return np.hstack([unit_rows(matrix @ vectors), nearest])
