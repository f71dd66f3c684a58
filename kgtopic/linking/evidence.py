"""What speaks for each candidate entity of a mention, as numbers for the scorer.

Mentions that are written alike share their evidence, so it is worked out once for each form.
"""

from dataclasses import dataclass

import numpy as np

from kgtopic.arrays import numbered_keys, offsets_of, opens_run
from kgtopic.linking.mentions import Case, Context, Mentions
from kgtopic.snapshot.names import Candidates, Casing, Kind, NameIndex, Origin, Shape

# Ranks past this mean "barely known", whatever the size of the dump.
LOWEST_RANK = 5.6
LETTERS_IN_A_CHARACTER = 3
# Wikipedia has a link for about every twenty words.
WORDS_PER_LINK = 20
# More links than this make a name no surer, so that the size of a dump matters little.
MANY_LINKS = 50
_MIXER = np.uint64(0xD6E8FEB86659FD93)
_NICKNAMES = Origin.SHORTENED | Origin.INITIALS | Origin.LAST_WORD | Origin.ACRONYM
_GIVEN_NAMES = Origin.TITLE | Origin.REDIRECT


@dataclass(frozen=True)
class Evidence:
    """`form` is each mention's form; a form's candidates are the rows `offsets[form]...`."""

    form: np.ndarray
    offsets: np.ndarray
    entity: np.ndarray
    columns: dict[str, np.ndarray]
    anchor_lead: np.ndarray


def gather_evidence(mentions: Mentions, names: NameIndex) -> Evidence:
    """Look up the candidates of each form of mention, and describe them."""
    form, example = _forms(mentions)
    tokens = mentions.tokens
    first, stop = mentions.first[example], mentions.stop[example]
    case, context = mentions.case[example], mentions.context[example]
    found = _possible(names.candidates(mentions.key[example]), case, context)
    name, entity = found.name, found.entity

    of_form = {f"case.{value.name}": case == value for value in Case}
    of_form |= {f"context.{flag.name}": (context & flag) != 0 for flag in Context}
    letters = tokens.letter_offsets[stop] - tokens.letter_offsets[first]
    is_spaced = names.language.rules.is_spaced
    of_form["letters"] = np.log(letters * (1 if is_spaced else LETTERS_IN_A_CHARACTER)) - 2
    of_form["several_tokens"] = stop - first > 1
    of_form["many_tokens"] = stop - first > 2
    of_form["has_number"] = tokens.is_number[first] | tokens.is_number[stop - 1]
    for edge, token in (("first", first), ("last", stop - 1)):
        lower, capital = names.word_uses(tokens.key[token])
        per_million = 1e6 / max(names.words_counted, 1e6)
        of_form[f"{edge}_word.lower"] = np.log1p(lower * per_million) / 3
        of_form[f"{edge}_word.capital"] = np.log1p(capital * per_million) / 3
        of_form[f"{edge}_word.lower_share"] = (lower - capital.astype(float)) / (
            lower + capital + 1
        )
    of_form["candidates"] = np.log1p(np.bincount(name, minlength=len(example)))
    of_form["has_title"] = np.bincount(name, (found.source & _GIVEN_NAMES) != 0, len(example)) > 0
    columns = {label: values[name] for label, values in of_form.items()}

    # An anchor text that mostly means this entity counts as a redirect, and any other as an entry
    # on a disambiguation page. The first weights know anchor texts only so.
    anchor_role = np.where(found.anchor_share > 0.5, Origin.REDIRECT, Origin.DISAMBIGUATION)
    source = np.where(found.source == Origin.ANCHOR, anchor_role, found.source)
    columns |= {f"source.{s.name}": (source & s) != 0 for s in Origin if s != Origin.ANCHOR}
    columns["same_tokens"] = (found.shape & Shape.TOKENS) == (stop - first)[name]
    columns["name.later_capital"] = (found.shape & Shape.LATER_CAPITAL) != 0
    columns["name.upper"] = (found.shape & Shape.UPPER) != 0
    casing = names.casing[entity]
    # The page `Army` is about a concept, whatever type its infobox has given it.
    is_concept = (casing == Casing.COMMON) & ((source & Origin.UNQUALIFIED) == 0)
    kind = np.where(is_concept, Kind.UNTYPED, names.kind[entity])
    columns |= {f"kind.{value.name}": kind == value for value in Kind}
    columns |= {f"casing.{value.name}": casing == value for value in Casing}

    offsets = offsets_of(np.bincount(name, minlength=len(example)))

    def best_of_form(values: np.ndarray) -> np.ndarray:
        opens = opens_run(name)
        return np.maximum.reduceat(values, np.flatnonzero(opens))[np.cumsum(opens) - 1]

    for measure in ("links", "redirects"):
        popularity = LOWEST_RANK - np.minimum(names.rank(measure, entity), LOWEST_RANK)
        # Among a small dump's few entities, every rank is high. Released weights say `fame`.
        columns[f"{measure}.fame"] = np.minimum(popularity, 3.5) / 2
        columns[f"{measure}.behind"] = np.minimum(best_of_form(popularity) - popularity, 2)
    lead = found.anchor_share - best_of_form(found.anchor_share) / 2
    columns |= _link_evidence(mentions.key[example], stop - first, found, names)
    if names.anchors_counted:
        columns["anchor.behind"] = best_of_form(found.anchor_share) - found.anchor_share
    else:
        columns["anchor.behind"] = np.zeros(len(name))
    return Evidence(form, offsets, entity, columns, lead)


def _link_evidence(
    keys: np.ndarray, sizes: np.ndarray, found: Candidates, names: NameIndex
) -> dict[str, np.ndarray]:
    """How often each name occurs in the dump's text, and how often it is a link there."""
    uses = np.where(sizes > 1, names.phrase_uses(keys), names.word_uses(keys)).astype(float)
    lower, capital = np.log1p(uses * (sizes > 1) * 1e6 / max(names.words_counted, 1e6))
    is_counted = float(names.anchors_counted > 0)
    links = np.bincount(found.name, found.anchor_count, len(keys))
    # The words were counted in a sample of the text that the links are from.
    occurrences = (
        uses.sum(axis=0) * WORDS_PER_LINK * names.anchors_counted / (names.words_counted + 1)
    )
    link_probability = (links + 0.1) / (np.maximum(links, occurrences) + 1)
    of_name = {
        "phrase.lower": lower,
        "phrase.capital": capital / 2,
        "phrase.known": (sizes > 1) & names.has_phrases,
        "anchor.counted": np.full(len(keys), is_counted),
        "anchor.link_probability": is_counted * np.maximum(np.log10(link_probability), -4) / 2,
    }
    return {label: values[found.name] for label, values in of_name.items()} | {
        "anchor.also": (found.source & Origin.ANCHOR) != 0,
        "anchor.only": found.source == Origin.ANCHOR,
        "anchor.share": is_counted * found.anchor_share,
        "anchor.count": is_counted * np.log1p(np.minimum(found.anchor_count, MANY_LINKS)) / 3,
    }


def _forms(mentions: Mentions) -> tuple[np.ndarray, np.ndarray]:
    """Each mention's form, and a mention of each form, nearly in the order of their keys."""
    tokens, sizes = mentions.tokens, mentions.stop - mentions.first
    writing = (mentions.context << 8 | mentions.case << 4 | sizes).astype(np.uint64)
    edges = tokens.key[mentions.first] * _MIXER + tokens.key[mentions.stop - 1]
    forms = mentions.key ^ (((edges * _MIXER + writing) * _MIXER) >> np.uint64(20))
    return numbered_keys(forms)


def _possible(found: Candidates, case: np.ndarray, context: np.ndarray) -> Candidates:
    """Drop the candidates that the way a mention is written rules out."""
    case, context = case[found.name], context[found.name]
    is_nickname = (found.source & _NICKNAMES) == found.source
    crosses_pause = ((context & Context.HAS_PAUSE) != 0) & ((found.shape & Shape.PAUSE) == 0)
    is_initials = found.source == Origin.INITIALS
    keep = ~(crosses_pause | is_nickname & (case == Case.LOWER) | is_initials & (case < Case.UPPER))
    return Candidates(**{field: values[keep] for field, values in vars(found).items()})
