"""The spaCy component `kgtopic`, which sets `doc.ents` with each entity's IRI as `kb_id_`."""

from collections.abc import Iterable, Iterator

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

from kgtopic import defaults
from kgtopic.linking.linker import Linker
from kgtopic.linking.links import Links
from kgtopic.snapshot.interface import Facet
from kgtopic.snapshot.names import Kind
from kgtopic.snapshot.store import open_snapshot


class LinkingComponent:
    """Links a document's mentions. All links, with `span._.score`, are in `doc.spans["kgtopic"]`.

    With `use_ents`, the mentions are those that an earlier component, such as `ner`, has set.
    """

    def __init__(self, linker: Linker, *, use_ents: bool) -> None:
        self._linker = linker
        self._use_ents = use_ents
        if not Span.has_extension("score"):
            Span.set_extension("score", default=None)

    def __call__(self, doc: Doc) -> Doc:
        """Link one document."""
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        """Link documents a batch at a time."""
        for batch in minibatch(docs, batch_size):
            texts = [doc.text for doc in batch]
            if self._use_ents:
                spans = [
                    (at, e.start_char, e.end_char) for at, doc in enumerate(batch) for e in doc.ents
                ]
                links = self._linker.link_spans(texts, spans)
            else:
                links = self._linker.link_texts(texts)
            self._annotate(batch, links)
            yield from batch

    def _annotate(self, docs: list[Doc], links: Links) -> None:
        snapshot = self._linker.snapshot
        iris = snapshot.iris(Facet.ENTITY, links.entity)
        kinds = snapshot.names.kind[links.entity].tolist()
        offsets = np.searchsorted(links.post, np.arange(len(docs) + 1)).tolist()
        for at, doc in enumerate(docs):
            spans = []
            for row in range(offsets[at], offsets[at + 1]):
                label = Kind(kinds[row]).name if kinds[row] > Kind.OTHER else "THING"
                start, end = int(links.start[row]), int(links.end[row])
                span = doc.char_span(start, end, label, iris[row], alignment_mode="expand")
                if span is not None:
                    span._.score = float(links.score[row])
                    spans.append(span)
            doc.spans["kgtopic"] = spans
            doc.set_ents(_with_links(doc, spans))


def _with_links(doc: Doc, spans: list[Span]) -> list[Span]:
    """Entities that were there stay, and get the IRI of a link inside them."""
    kept = list(doc.ents)
    for entity in kept:
        for span in spans:
            if (
                entity.start <= span.start
                and span.end <= entity.end
                and len(entity) - len(span) < 2
            ):
                entity.kb_id_ = span.kb_id_
    taken = {token.i for entity in kept for token in entity}
    return kept + filter_spans(
        span for span in spans if taken.isdisjoint(range(span.start, span.end))
    )


@Language.factory(
    "kgtopic",
    default_config={"threshold": defaults.LINK_THRESHOLD, "use_ents": False},
    assigns=["doc.ents", "doc.spans", "token.ent_kb_id"],
)
def create_component(
    nlp: Language, name: str, dump: str, threshold: float, use_ents: bool
) -> LinkingComponent:
    """Build the component for `nlp.add_pipe("kgtopic", config={"dump": "3.7"})`."""
    return LinkingComponent(Linker(open_snapshot(dump), threshold=threshold), use_ents=use_ents)
