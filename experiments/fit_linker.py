"""Fit the linker's weights on the tuning half of two sets of gold links.

python experiments/fit_linker.py --dump mixed TWEETS.jsonl.gz NEWS.jsonl.gz
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gold_links import Gold, gold_halves
from scipy.optimize import minimize
from sklearn.neural_network import MLPClassifier

from kgtopic.arrays import expand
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
from kgtopic.snapshot.names import Casing, NameIndex
from kgtopic.snapshot.store import open_snapshot
from kgtopic.text.tokens import tokenise

HIDDEN_UNITS = 24
# News editors skip many mentions, so a mention that they left unlinked counts for little.
UNLINKED_NEWS_WEIGHT = 0.07
NEWS_WEIGHT = 0.5
# Gold tweets link no concepts, which the views need. So a concept left unlinked there counts for
# little too, and this share of the news is shown as if it were not prose.
NEWS_AS_TWEETS = 0.2
UNLINKED_CONCEPT_WEIGHT = 0.04


@dataclass(frozen=True)
class Examples:
    """Every (mention, candidate) pair of some gold posts."""

    mentions: Mentions
    evidence: Evidence
    pairs: Pairs
    is_right: np.ndarray
    weight: np.ndarray


def examples_of(gold: Gold, names: NameIndex, unlinked_weight: float) -> Examples:
    """Mark each pair as right or wrong."""
    mentions = find_mentions(split_tags(tokenise(gold.texts), names), names)
    evidence = gather_evidence(mentions, names)
    pairs = hopeful_pairs(evidence, np.zeros(len(evidence.entity)))
    tokens, links = mentions.tokens, gold.links
    first, stop = mentions.first[pairs.mention], mentions.stop[pairs.mention]

    origin = tokens.characters.text_starts[links.post]
    gold_first = np.searchsorted(tokens.end, origin + links.start, side="right")
    gold_stop = np.searchsorted(tokens.start, origin + links.end)
    link, token = expand(gold_first, np.maximum(gold_stop - gold_first, 0))
    entity_at = np.full(len(tokens), -1)
    entity_at[token] = links.entity[link]
    linked = set(zip(links.post.tolist(), links.entity.tolist(), strict=True))
    in_post = zip(tokens.text[first].tolist(), pairs.entity.tolist(), strict=True)
    is_right = np.array([pair in linked for pair in in_post])
    is_contradicted = (entity_at[first] >= 0) & (entity_at[stop - 1] >= 0)

    # What lies inside a longer right mention never gets its turn.
    span, token = expand(first[is_right], (stop - first)[is_right])
    longest_at = np.zeros(len(tokens), int)
    np.maximum.at(longest_at, token, (stop - first)[is_right][span])
    is_shadowed = np.minimum(longest_at[first], longest_at[stop - 1]) > stop - first
    is_rival = is_contradicted & (longest_at[first] > 0)
    is_concept = names.casing[pairs.entity] != Casing.PROPER
    is_thing = evidence.columns["kind.UNTYPED"] | evidence.columns["kind.OTHER"]
    is_concept &= (mentions.case[pairs.mention] == Case.LOWER) & is_thing[pairs.row]
    unlinked = np.where(is_concept, min(unlinked_weight, UNLINKED_CONCEPT_WEIGHT), unlinked_weight)
    weight = np.where(is_right | is_rival, 1, unlinked) * ~is_shadowed
    return Examples(mentions, evidence, pairs, is_right, weight)


def fit(tweets: Examples, news: Examples, names: NameIndex) -> Scorer:
    """Fit the network, and then the two weights of coherence."""
    inputs = list(tweets.evidence.columns)
    random = np.random.default_rng(0)
    blocks = [
        np.array([part.evidence.columns[name] for name in inputs], np.float32).T[part.pairs.row]
        for part in (tweets, news)
    ]
    blocks[1][random.random(len(blocks[1])) < NEWS_AS_TWEETS, inputs.index("context.IN_PROSE")] = 0
    features = np.vstack(blocks)
    is_right = np.concatenate([tweets.is_right, news.is_right])
    weight = np.concatenate([tweets.weight, NEWS_WEIGHT * news.weight])
    # Drawing the light examples in place of weighting them is several times faster.
    drawn = random.random(len(weight)) < 3 * weight
    network = MLPClassifier(
        [HIDDEN_UNITS], alpha=0.01, batch_size=512, max_iter=200, tol=5e-4, random_state=0
    )
    # Smaller steps at the end, or the last few batches would set how readily it links.
    for rate in (0.003, 0.0003):
        network.set_params(learning_rate_init=rate, warm_start=True)
        network.fit(
            features[drawn], is_right[drawn], sample_weight=np.maximum(weight[drawn], 1 / 3)
        )
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    scorer = Scorer(inputs, hidden, hidden_bias, output[:, 0], float(output_bias[0]), np.zeros(2))

    logits, supports = [], []
    for part in (tweets, news):
        logits.append(scorer.logits(part.evidence)[part.pairs.row])
        scored = Pairs(part.pairs.mention, part.pairs.row, part.pairs.entity, logits[-1])
        supports.append(support(scored, part.mentions, names))
    logit, supported, sign = np.concatenate(logits), np.vstack(supports), np.where(is_right, 1, -1)
    coherence = minimize(
        lambda w: weight @ np.logaddexp(0, -sign * (logit + supported @ w)), [0, 0]
    ).x
    return Scorer(**vars(scorer) | {"coherence": coherence})


def save(scorer: Scorer) -> None:
    """Write the next version of the weights, which raising `WEIGHTS_VERSION` puts to use."""

    def line(name: str, values: object) -> str:
        return f'"{name}": {json.dumps((np.round(np.asarray(values, float), 3) + 0).tolist())}'

    hidden = ",\n  ".join(map(line, scorer.inputs, scorer.hidden))
    rest = [
        line(name, getattr(scorer, name))
        for name in ("hidden_bias", "output", "output_bias", "coherence")
    ]
    weights_path(WEIGHTS_VERSION + 1).write_text(
        f'{{\n "hidden": {{\n  {hidden}\n }},\n ' + ",\n ".join(rest) + "\n}\n"
    )


def main() -> None:
    """Fit and save."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tweets", type=Path)
    parser.add_argument("news", type=Path)
    parser.add_argument("--dump", required=True)
    arguments = parser.parse_args()
    snapshot = open_snapshot(arguments.dump)
    tweets, news = (
        examples_of(gold_halves(path, snapshot)["tuning"], snapshot.names, unlinked_weight)
        for path, unlinked_weight in ((arguments.tweets, 1), (arguments.news, UNLINKED_NEWS_WEIGHT))
    )
    save(fit(tweets, news, snapshot.names))


if __name__ == "__main__":
    main()
