"""`evaluate`: train on one epoch and test on later ones."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import polars as pl

from kgtopic.errors import KgtopicError, listed
from kgtopic.features.encoders.onnx import DEFAULT_ENCODER
from kgtopic.learners.constraints import Constraints
from kgtopic.learners.kernel_svm import PAPER_MODELS
from kgtopic.models.model import fields_for
from kgtopic.models.training import WITHOUT_GRAPH, checked_model, label_names
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.snapshot.store import Dump
from kgtopic.studies.comparison.study import NO_GRAPH, VARIANTS, Comparison
from kgtopic.studies.outcome import Outcome
from kgtopic.studies.paper.study import PaperProtocol
from kgtopic.studies.periods import (
    Epochs,
    parse_epochs,
    posts_in,
    transfer,
    without_shared_authors,
)
from kgtopic.topics import Topic, Topics, matched_topics, read_potentials, read_topics

PROTOCOLS = ("all", "paper")


def evaluate(
    posts: Posts,
    *,
    train: Epochs,
    test: Epochs,
    dump: Dump = None,
    graph: bool = True,
    protocol: str = "all",
    topics: Topics = None,
    models: Sequence[str] | None = None,
    encoder: str | None = DEFAULT_ENCODER,
    adapt: bool = False,
    rolling: bool = True,
    disjoint_authors: bool | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
) -> Outcome:
    """Train on each `train` epoch, and test on the `test` epochs that follow it.

    The protocol `all` scores `durable` and its baselines on all posts; with `rolling`, also
    retrained on each test epoch for the next. The protocol `paper` runs the 19 SVMs on balanced
    samples. `dump` is by default, for each training epoch, the newest snapshot dated on or before
    its last post. `disjoint_authors` tests only on authors that no training epoch has, as is the
    default when `ctm` is among the models. Write the outcome with `write_report`.
    """
    if protocol not in PROTOCOLS:
        raise KgtopicError(f"The protocol is one of {listed(PROTOCOLS)}, not {protocol!r}.")
    trains, tests = parse_epochs(train, test)
    described = read_topics(topics)
    names = _checked_models(models, protocol, encoder, graph, options)
    graph = graph and not (names and set(names) <= {*WITHOUT_GRAPH, NO_GRAPH})
    reader = PostReader.of(posts)
    with_ctm = "ctm" in (names or [])
    cells = reader.to_label(["author", *fields_for("ctm" if with_ctm else "")], dated=True)
    cells, epochs, notes = cells.sort("date", maintain_order=True), [*trains, *tests], []
    if disjoint_authors is None:
        disjoint_authors = with_ctm and cells["author"].is_not_null().any()

    def posts_for(epoch: Epoch) -> pl.DataFrame:
        table, left_out = posts_in(reader, cells, epoch, epochs, keep_unlabelled=with_ctm)
        notes.extend(left_out)
        if disjoint_authors:
            table, note = without_shared_authors(
                table, epochs if rolling and protocol == "all" else trains
            )
            notes.append(note)
        return table

    all_labels = reader.with_labels(cells, trains[0])["labels"]
    labels = sorted(all_labels.explode().drop_nulls().unique())
    every_label = label_names(all_labels, described)
    plan = [(epoch, tests) for epoch in trains]
    runner: PaperProtocol | Comparison
    if protocol == "paper":
        studied = matched_topics(described, labels) or {label: Topic(label) for label in labels}
        wanted = names or (list(PAPER_MODELS) if graph else ["BoW"])
        runner = PaperProtocol(studied, wanted, against_rest=not described, seed=seed)
    else:
        # An epoch may lack a topic; one that no post has is a misspelling.
        Constraints.of(matched_topics(described, every_label), every_label)
        plan += [(a, [b]) for a, b in pairwise(tests) if rolling and a not in trains]
        plan = [(epoch, later) for epoch, later in plan if any(e.start >= epoch.end for e in later)]
        if not plan:
            raise KgtopicError(
                f"Give a test epoch that starts after the training epoch {listed(trains)} ends."
            )
        runner = Comparison(
            described,
            names,
            encoder,
            seed,
            adapt=adapt,
            options=options,
            potentials=read_potentials(topics),
        )
    # All snapshots are chosen first, so that a missing one stops the work before it starts.
    transfers = [transfer(posts_for(epoch), epoch, later, dump, graph) for epoch, later in plan]
    for each in transfers:
        runner.run(each.posts, each)
        notes += each.notes()
    if not runner.rows["results"]:
        raise KgtopicError("No model could be trained. " + " ".join(runner.notes))

    used = dict.fromkeys(f"{t.snapshot.name} ({t.snapshot.date})" for t in transfers if t.snapshot)
    settings = {
        "posts": reader.name,
        "train": listed(trains),
        "test": listed(tests, 50),
        "snapshot": listed(used),
        "seed": str(seed),
    }
    if protocol == "all":
        settings["encoder"] = encoder or "none"
    tables = {
        name: pl.DataFrame(rows, infer_schema_length=None) for name, rows in runner.rows.items()
    }
    return Outcome(
        "paper" if protocol == "paper" else "comparison",
        tables,
        settings,
        list(dict.fromkeys(notes + runner.notes)),
    )


def _checked_models(
    models: Sequence[str] | None,
    protocol: str,
    encoder: str | None,
    graph: bool,
    options: Mapping[str, Any] | None,
) -> list[str] | None:
    if not models:
        return None
    names = [
        model.lower()
        if model.lower() in VARIANTS
        else checked_model(model, encoder, graph, options if model.lower() == "ctm" else None)
        for model in ([models] if isinstance(models, str) else models)
    ]
    if protocol == "paper" and (others := [name for name in names if name not in PAPER_MODELS]):
        raise KgtopicError(
            f"The paper protocol runs {listed(PAPER_MODELS, 19)}; not {listed(others)}."
        )
    return list(dict.fromkeys(names))
