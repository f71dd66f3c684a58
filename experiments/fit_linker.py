"""Fit the linker's weights on the tuning half of two sets of gold links.

python experiments/fit_linker.py PLAIN_DUMP ANCHORED_DUMP TWEETS.jsonl.gz NEWS.jsonl.gz OTHER_TWEETS

The same posts are shown with several graphs, so that the weights hold with any. Distractors are
named after the common phrases of OTHER_TWEETS.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gold_links import Gold, gold_halves
from growing import arrays_of, unlabelled_tweets, with_counts, with_distractors, without
from scipy.optimize import minimize
from sklearn.neural_network import MLPClassifier

from kgtopic.arrays import expand, offsets_of
from kgtopic.linking.evidence import Evidence, gather_evidence
from kgtopic.linking.mentions import Case, Mentions, find_mentions
from kgtopic.linking.scorer import (
    WEIGHTS_VERSION,
    Pairs,
    Scorer,
    hopeful_pairs,
    support,
    weights_path,
)
from kgtopic.linking.tag_splitting import split_tags
from kgtopic.snapshot.interface import Snapshot
from kgtopic.snapshot.names import Casing, NameIndex
from kgtopic.snapshot.store import open_snapshot
from kgtopic.text.languages import ENGLISH
from kgtopic.text.tokens import tokenise

HIDDEN_UNITS = 24
# News editors skip many mentions, so a mention that they left unlinked counts for little.
UNLINKED_NEWS_WEIGHT = 0.02
# Of the examples with each graph.
SHARE_DRAWN = 0.7
# Gold tweets link no concepts, which the views need. So a concept left unlinked there counts for
# little too, and this share of the news is shown as if it were not prose.
NEWS_AS_TWEETS = 0.04
UNLINKED_CONCEPT_WEIGHT = 0.08
# In log-odds, for a mere anchor text that overlaps a sure name. A fit gives only -1, because it
# does not see that the longer of two links displaces the other.
RIVAL_ANCHOR = -4.0


@dataclass(frozen=True)
class Examples:
    """Every (mention, candidate) pair of some gold posts."""

    names: NameIndex
    mentions: Mentions
    evidence: Evidence
    pairs: Pairs
    is_right: np.ndarray
    weight: np.ndarray


def examples_of(gold: Gold, names: NameIndex, unlinked_weight: float) -> Examples:
    """Mark each pair as right or wrong."""
    mentions = find_mentions(split_tags(tokenise(gold.texts), names, names.language), names)
    evidence = gather_evidence(mentions, names)
    pairs = hopeful_pairs(evidence, np.zeros(len(evidence.entity)))
    tokens, links = mentions.tokens, gold.links
    first, stop = mentions.first[pairs.mention], mentions.stop[pairs.mention]

    linked = set(zip(links.post.tolist(), links.entity.tolist(), strict=True))
    in_post = zip(tokens.text[first].tolist(), pairs.entity.tolist(), strict=True)
    is_right = np.array([pair in linked for pair in in_post])

    def longest_over(chosen: np.ndarray) -> np.ndarray:
        """For each token, the length of the longest chosen mention that covers it."""
        span, token = expand(first[chosen], (stop - first)[chosen])
        longest = np.zeros(len(tokens), int)
        np.maximum.at(longest, token, (stop - first)[chosen][span])
        return longest

    # What lies inside a longer right name never gets its turn.
    is_anchor = evidence.columns["anchor.only"][pairs.row]
    longest_at = longest_over(is_right & ~is_anchor)
    is_shadowed = np.minimum(longest_at[first], longest_at[stop - 1]) > stop - first
    covered = offsets_of(longest_over(is_right) > 0)
    is_rival = np.where(is_anchor, 1, stop - first) <= covered[stop] - covered[first]
    is_concept = names.casing[pairs.entity] != Casing.PROPER
    is_thing = evidence.columns["kind.UNTYPED"] | evidence.columns["kind.OTHER"]
    is_concept &= (mentions.case[pairs.mention] == Case.LOWER) & is_thing[pairs.row] & ~is_anchor
    unlinked = np.where(is_concept, min(unlinked_weight, UNLINKED_CONCEPT_WEIGHT), unlinked_weight)
    weight = np.where(is_right | is_rival, 1, unlinked) * ~is_shadowed
    return Examples(names, mentions, evidence, pairs, is_right, weight)


def fit(tweets: list[Examples], news: list[Examples]) -> Scorer:
    """Fit the network, and then the weights of coherence."""
    inputs, parts = list(tweets[0].evidence.columns), [*tweets, *news]
    random = np.random.default_rng(0)
    weights = [part.weight for part in parts]
    blocks, drawn = [], []
    for part, weight in zip(parts, weights, strict=True):
        # Drawing the light examples in place of weighting them is several times faster.
        drawn.append(random.random(len(weight)) < SHARE_DRAWN * np.minimum(3 * weight, 1))
        columns = np.array([part.evidence.columns[name] for name in inputs], np.float32)
        blocks.append(columns.T[part.pairs.row[drawn[-1]]])
    for block in blocks[len(tweets) :]:
        block[random.random(len(block)) < NEWS_AS_TWEETS, inputs.index("context.IN_PROSE")] = 0
    features, is_drawn, weight = np.vstack(blocks), np.concatenate(drawn), np.concatenate(weights)
    is_right = np.concatenate([part.is_right for part in parts])
    network = MLPClassifier(
        [HIDDEN_UNITS], alpha=0.01, batch_size=512, max_iter=200, tol=5e-4, random_state=0
    )
    # Smaller steps at the end, or the last few batches would set how readily it links.
    for rate in (0.003, 0.0003):
        network.set_params(learning_rate_init=rate, warm_start=True)
        network.fit(features, is_right[is_drawn], sample_weight=np.maximum(weight[is_drawn], 1 / 3))
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    scorer = Scorer(
        inputs=inputs,
        hidden=hidden,
        hidden_bias=hidden_bias,
        output=output[:, 0],
        output_bias=float(output_bias[0]),
        coherence=np.zeros(3),
        anchor_weight=0,
    )

    logits, supports = [], []
    for part in parts:
        logits.append(scorer.logits(part.evidence)[part.pairs.row])
        scored = Pairs(part.pairs.mention, part.pairs.row, part.pairs.entity, logits[-1])
        supports.append(support(scored, part.mentions, part.evidence, part.names))
    logit, supported, sign = np.concatenate(logits), np.vstack(supports), np.where(is_right, 1, -1)
    coherence = minimize(
        lambda w: weight @ np.logaddexp(0, -sign * (logit + supported @ w)), [0, 0, 0]
    ).x
    return Scorer(**vars(scorer) | {"coherence": np.append(coherence[:2], RIVAL_ANCHOR)})


def save(scorer: Scorer) -> None:
    """Write the next version of the weights, which raising `WEIGHTS_VERSION` puts to use."""

    def line(name: str, values: object) -> str:
        return f'"{name}": {json.dumps((np.round(np.asarray(values, float), 3) + 0).tolist())}'

    hidden = ",\n  ".join(map(line, scorer.inputs, scorer.hidden, strict=True))
    rest = [
        line(name, getattr(scorer, name))
        for name in ("hidden_bias", "output", "output_bias", "coherence")
    ]
    weights_path(WEIGHTS_VERSION + 1).write_text(
        f'{{\n "hidden": {{\n  {hidden}\n }},\n ' + ",\n ".join(rest) + "\n}\n"
    )


def main() -> None:
    """Fit and save."""
    *names, tweets, news, others = sys.argv[1:]
    plain, anchored = map(open_snapshot, names)
    phrases = unlabelled_tweets(Path(others))
    grown = [with_distractors(s, phrases, f"{s.name}-grown") for s in (plain, anchored)]

    def tuning(path: str, snapshot: Snapshot) -> Gold:
        return gold_halves(Path(path), snapshot)["tuning"]

    # Each graph gets every other news item. The counts come from those that its graphs do not get.
    counted = with_counts(grown[1], tuning(news, grown[1]).every_other(0))
    graphs = [
        (plain, plain.names, 0),
        (plain, without(arrays_of(plain), "phrase"), 1),
        (anchored, anchored.names, 0),
        (grown[0], grown[0].names, 1),
        (grown[1], grown[1].names, 0),
        (grown[1], NameIndex(counted, ENGLISH), 1),
        (grown[1], without(counted, "kind"), 1),
    ]
    save(
        fit(
            [examples_of(tuning(tweets, snapshot), index, 1) for snapshot, index, _ in graphs],
            [
                examples_of(tuning(news, snapshot).every_other(half), index, UNLINKED_NEWS_WEIGHT)
                for snapshot, index, half in graphs
            ],
        )
    )


if __name__ == "__main__":
    main()
