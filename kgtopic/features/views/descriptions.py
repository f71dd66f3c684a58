"""The descriptions view: the words of the titles and abstracts of a post's entities."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from kgtopic.arrays import numbered_keys, offsets_of
from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs, View
from kgtopic.features.views.graph import without_empty_columns
from kgtopic.features.views.words import word_counts
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.text.tokens import text_keys, tokenise

_MAX_REMEMBERED = 200_000
# Batch after batch links the same entities, and reading their abstracts is most of the work.
_stems: WeakKeyDictionary[Snapshot, dict[int, bytes]] = WeakKeyDictionary()


class Descriptions(View):
    """The stems of the titles and abstracts of a post's entities, weighted by the links' scores."""

    needs_graph = True
    fact = "description"

    def count(self, inputs: Inputs) -> Counts:
        return description_counts(inputs.entity_scores, inputs.graph)

    def keys(self, names: list[str], snapshot: Snapshot | None) -> np.ndarray:
        return text_keys(names)


DESCRIPTIONS = Descriptions("descriptions")


def described(entities: np.ndarray, snapshot: Snapshot) -> list[str]:
    """Each entity's title, followed by its abstract if it has one."""
    titles = snapshot.feature_names(Facet.ENTITY).take(entities)
    abstracts = snapshot.descriptions(entities)
    return [f"{t.replace('_', ' ')}. {a}".strip() for t, a in zip(titles, abstracts, strict=True)]


def description_counts(entities: csr_array, snapshot: Snapshot) -> Counts:
    """For each stem, the summed weight of the post's entities whose descriptions have it."""
    by_post, used = without_empty_columns(entities)
    language = snapshot.names.language
    if len(_stems.setdefault(snapshot, {})) > _MAX_REMEMBERED:
        _stems[snapshot] = {}
    known = _stems[snapshot]
    new = [entity for entity in used.tolist() if entity not in known]
    if new:
        words = word_counts(tokenise(described(np.array(new), snapshot)), language)
        rows = np.split(words.keys[words.matrix.indices], words.matrix.indptr[1:-1])
        known.update(zip(new, (row.tobytes() for row in rows), strict=True))

    stems = [known[entity] for entity in used.tolist()]
    keys = np.frombuffer(b"".join(stems), np.uint64)
    column, example = numbered_keys(keys)
    offsets = offsets_of(np.fromiter(map(len, stems), np.int64, len(stems)) // keys.itemsize)
    cells = (np.ones(len(keys)), column.astype(np.int32), offsets.astype(np.int32))
    by_entity = csr_array(cells, shape=(len(used), len(example)))

    def names_of(asked: np.ndarray) -> list[str]:
        return word_counts(tokenise(described(used, snapshot)), language).names_of(asked)

    return Counts(by_post @ by_entity, keys[example], names_of)
