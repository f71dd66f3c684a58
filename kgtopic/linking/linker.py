"""The linker."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kgtopic import defaults
from kgtopic.arrays import expand, opens_run
from kgtopic.errors import KgtopicError
from kgtopic.linking.evidence import gather_evidence
from kgtopic.linking.given import given_links
from kgtopic.linking.links import Links
from kgtopic.linking.mentions import find_mentions
from kgtopic.linking.scorer import Scorer, fitted_scorer, hopeful_pairs, support
from kgtopic.linking.tag_splitting import Words, split_tags
from kgtopic.parallel import in_threads
from kgtopic.posts.batches import batches_of
from kgtopic.snapshot.interface import Snapshot
from kgtopic.text.tokens import tokenise


class Linker:
    """Links batches of posts to a snapshot. A post's links depend on that post alone."""

    def __init__(
        self,
        snapshot: Snapshot,
        *,
        threshold: float = defaults.LINK_THRESHOLD,
        scorer: Scorer | None = None,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise KgtopicError(f"The threshold is a score from 0 to 1, not {threshold}.")
        self.snapshot = snapshot
        self.threshold = threshold
        self._scorer = scorer or fitted_scorer()

    def link_table(self, posts: pl.DataFrame) -> Links:
        """Link any number of posts."""
        return Links.joined(list(in_threads(self.link_batch, batches_of(posts))))

    def words_of(self, texts: Sequence[str]) -> Words:
        """The tokens of some texts, with their tags split."""
        names = self.snapshot.names
        return split_tags(tokenise(texts), names, names.language)

    def link_batch(self, posts: pl.DataFrame, words: Words | None = None) -> Links:
        """Link posts, or resolve the `links` of those that bring their own."""
        if "links" not in posts or posts["links"].is_null().all():
            return self._link_words(words) if words else self.link_texts(posts["text"].to_list())
        given, brings_links = given_links(posts["links"].to_list(), self.snapshot)
        texts = posts["text"].set(pl.Series(brings_links), "")
        return given.merged(self.link_texts(texts.to_list()))

    def link_spans(self, texts: Sequence[str], spans: Sequence[tuple[int, int, int]]) -> Links:
        """Link only the given (text, start, end) spans."""
        words, rows = self.words_of(texts), np.array(spans, np.int64).reshape(-1, 3)
        edges = rows[:, 1:] + words.tokens.characters.text_starts[rows[:, :1]]
        return self._link_words(words, edges)

    def link_texts(self, texts: Sequence[str]) -> Links:
        """Link a batch of texts."""
        return self._link_words(self.words_of(texts))

    def _link_words(self, words: Words, spans: np.ndarray | None = None) -> Links:
        by_language = self._scorer.by_language
        mentions = find_mentions(words, self.snapshot.names, spans, by_language=by_language)
        evidence = gather_evidence(mentions, self.snapshot.names)
        pairs = hopeful_pairs(evidence, self._scorer.logits(evidence))
        coherence = self._scorer.coherence
        columns = support(pairs, mentions, evidence, self.snapshot.names)[:, : len(coherence)]
        logit = pairs.logit + columns @ coherence
        score = 1 / (1 + np.exp(-logit))

        sure = np.flatnonzero(score >= self.threshold)
        first, stop = mentions.first[pairs.mention[sure]], mentions.stop[pairs.mention[sure]]
        chosen = _longest_first(first, stop, score[sure], pairs.entity[sure], len(mentions.tokens))
        tokens, first, stop, sure = mentions.tokens, first[chosen], stop[chosen], sure[chosen]
        post = tokens.text[first]
        origin = tokens.characters.text_starts[post]
        return Links(
            post_count=tokens.text_count,
            post=post,
            start=tokens.start[first] - origin,
            end=tokens.end[stop - 1] - origin,
            entity=pairs.entity[sure],
            score=score[sure].round(3),
        )


def _longest_first(
    first: np.ndarray, stop: np.ndarray, score: np.ndarray, entity: np.ndarray, token_count: int
) -> np.ndarray:
    """Choose spans that do not overlap, the longer and then the surer first; in text order."""
    left = np.lexsort((entity, first, -score.round(6), first - stop))
    chosen = [left[:0]]
    taken = np.zeros(token_count, bool)
    while len(left):
        span, token = expand(first[left], (stop - first)[left])
        starts = np.flatnonzero(opens_run(span))
        strongest = np.full(token_count, len(left))
        np.minimum.at(strongest, token, span)
        wins = np.logical_and.reduceat(strongest[token] == span, starts)
        chosen.append(left[wins])
        taken[token[wins[span]]] = True
        left = left[~np.logical_or.reduceat(taken[token], starts)]
    winners = np.concatenate(chosen)
    return winners[np.argsort(first[winners])]
