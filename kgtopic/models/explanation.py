"""Explaining a score by taking away one word, entity or graph fact at a time. Any model will do."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.errors import KgtopicError
from kgtopic.features.inputs import Inputs
from kgtopic.linear import log_odds
from kgtopic.linking.links import Links
from kgtopic.models.pipeline import Pipeline
from kgtopic.posts.reader import PostReader
from kgtopic.snapshot.interface import Facet
from kgtopic.sources.iris import short
from kgtopic.topics import Topic, matched_topics

LONGEST_EXPLAINED = 3000

# Copies of a post with one thing taken from each, and the (kind, feature, source) of each thing.
Trial = tuple[Inputs, list[tuple[str, str, str]]]


@dataclass(frozen=True)
class Explanation:
    """`reasons` has `kind`, `feature`, `source` and `effect`: the log-odds lost without it."""

    topic: str
    scores: dict[str, float]
    reasons: pl.DataFrame


def explain(model: Pipeline, text: str, topic: str | None = None) -> Explanation:
    """Explain the score of a topic, by default the best one."""
    if not text.strip() or len(text) > LONGEST_EXPLAINED:
        raise KgtopicError(
            f"The text to explain needs 1 to {LONGEST_EXPLAINED:,} characters, "
            f"and has {len(text.strip()):,}."
        )
    post = model.inputs(PostReader([text]).table(model.fields))
    scores = model.scores(post)[0]
    (name,) = (
        matched_topics([Topic(topic)], model.topics) if topic else [model.topics[scores.argmax()]]
    )
    column = model.topics.index(name)
    rows = []
    for copies, things in (_without_words(post), *_without_graph(post, model)):
        if things:
            effects = log_odds(scores[column]) - log_odds(model.scores(copies)[:, column])
            rows += [
                (*thing, effect) for thing, effect in zip(things, effects.tolist(), strict=True)
            ]
    schema = {"kind": pl.String, "feature": pl.String, "source": pl.String, "effect": pl.Float64}
    reasons = pl.DataFrame(rows, schema, orient="row").filter(pl.col("effect").abs() > 1e-4)
    by_topic = dict(zip(model.topics, scores.tolist(), strict=True))
    return Explanation(
        name, by_topic, reasons.sort(pl.col("effect").abs(), descending=True, maintain_order=True)
    )


def _copies(post: Inputs, count: int) -> pl.DataFrame:
    return post.posts[np.zeros(count, np.int64)]


def _without_words(post: Inputs) -> Trial:
    tokens, text = post.language.cut(post.tokens), post.posts["text"][0]
    origin = tokens.characters.text_starts[0]
    texts, things = [], []
    for key in dict.fromkeys(tokens.key[~post.language.is_stop_word(tokens.key)].tolist()):
        rest = text
        for token in np.flatnonzero(tokens.key == key)[::-1]:
            start, end = (
                tokens.start[token] - origin - bool(tokens.sigil[token]),
                tokens.end[token] - origin,
            )
            rest = rest[:start] + rest[end:]
        texts.append(rest)
        things.append(("word", text[start:end], ""))
    copies = _copies(post, len(texts)).with_columns(text=pl.Series(texts, dtype=pl.String))
    return post.with_posts(copies), things


def _without_graph(post: Inputs, model: Pipeline) -> Iterator[Trial]:
    if not post.snapshot:
        return
    links, text = post.links, post.posts["text"][0]
    entities, first = np.unique(links.entity, return_index=True)
    if not len(entities):
        return
    names = np.array([short(iri) for iri in post.snapshot.iris(Facet.ENTITY, entities)])

    def linked_to(rows: list[np.ndarray]) -> Inputs:
        kept = Links.joined([links.where(row) for row in rows])
        return post.with_posts(_copies(post, len(rows)), links=kept)

    mentions = [
        text[start:end] for start, end in zip(links.start[first], links.end[first], strict=True)
    ]
    things = [("entity", str(name), mention) for name, mention in zip(names, mentions, strict=True)]
    yield linked_to([links.entity != entity for entity in entities]), things

    each_alone = linked_to([links.entity == entity for entity in entities])
    for view in model.classifier.views:
        if not view.fact:
            continue
        counts = post.counts(view)
        owners = each_alone.counts(view).over(counts.keys).toarray().T > 0
        features = list(map(short, counts.names_of(counts.keys)))
        groups = _synonyms(features, owners)
        is_left = np.array([np.isin(np.arange(len(features)), g, invert=True) for g in groups])
        left = csr_array(counts.matrix.toarray() * is_left.reshape(len(groups), len(features)))
        copies = post.with_posts(
            _copies(post, len(groups)), counts={view: replace(counts, matrix=left)}
        )
        yield copies, [(view.fact, features[g[0]], ", ".join(names[owners[g[0]]])) for g in groups]


def _synonyms(features: list[str], owners: np.ndarray) -> list[list[int]]:
    """Group features that several vocabularies have by one name, for the same entities.

    DBpedia's own comes first: `dbo:City`, then `schema:City`.
    """
    groups = defaultdict(list)
    for at in sorted(range(len(features)), key=lambda at: not features[at].startswith("dbo:")):
        name = re.split("[:/#]", features[at])[-1].lower().replace("z", "s")
        groups[name, owners[at].tobytes()].append(at)
    return list(groups.values())
