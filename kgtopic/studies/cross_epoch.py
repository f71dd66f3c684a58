"""`evaluate`: train on one epoch and test on later ones."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import pairwise
from typing import Any

from kgtopic import defaults
from kgtopic.errors import KgtopicError, listed
from kgtopic.labelling.hierarchy import label_names
from kgtopic.learners.constraints import Constraints
from kgtopic.learners.learner import Learner
from kgtopic.learners.paper_grid import PAPER_MODELS
from kgtopic.models.trainer import encoder_for
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.reader import PostReader, Posts, last_day
from kgtopic.snapshot.store import Dump, lack_of_graph
from kgtopic.studies.comparison.study import Comparison, Variant, usual_variants
from kgtopic.studies.outcome import Outcome
from kgtopic.studies.paper.study import PaperProtocol
from kgtopic.studies.periods import Epochs, Transfer, parse_epochs, posts_in, without_shared_authors
from kgtopic.studies.runner import Runner
from kgtopic.text.detection import Languages, language_name
from kgtopic.topics import Topic, Topics, matched_topics, read_potentials, read_topics

PROTOCOLS = ("all", "paper")


def evaluate(
    posts: Posts,
    *,
    train: Epochs,
    test: Epochs = (),
    dump: Dump | Sequence[Dump] = None,
    refresh: bool = False,
    graph: bool = True,
    protocol: str = defaults.PROTOCOL,
    topics: Topics = None,
    propose_roots: bool = False,
    models: Sequence[str] | None = None,
    encoder: str | None = defaults.AUTO,
    adapt: bool = False,
    rolling: bool = True,
    same_epoch: bool = True,
    disjoint_authors: bool | None = None,
    seed: int = defaults.SEED,
    options: Mapping[str, Any] | None = None,
) -> Outcome:
    """Train on each `train` epoch, and test on the `test` epochs that follow it.

    The protocol `all` scores `durable` and its baselines on all posts; with `rolling`, also
    retrained on each test epoch for the next; with `same_epoch`, also on a held-out fifth of the
    training epoch. With no `test`, it cross-validates. The protocol `paper` runs the 19 SVMs on
    balanced samples.

    `dump` is by default, for each training epoch, the newest snapshot dated on or before
    its last post; a list of dumps compares them. `refresh` also tests the models with each test
    epoch linked to the snapshot of its own date. `propose_roots` takes the topics' roots from each
    training epoch. `disjoint_authors` tests only on authors that no training epoch has, as is the
    default when a model reads authors. Write the outcome with `write_report`.

    >>> outcome = kgtopic.evaluate("posts.csv", train=2010, test=2011, models=["tfidf", "Cls_SFF"])
    >>> outcome["summary"]["f1"].round(2).tolist()
    [0.35, 1.0]
    """
    if protocol not in PROTOCOLS:
        raise KgtopicError(f"The protocol is one of {listed(PROTOCOLS)}, not {protocol!r}.")
    trains, tests = parse_epochs(train, test)
    described = read_topics(topics)
    variants = _variants(models, protocol, graph=graph, encoder=bool(encoder), adapt=adapt)
    reader = PostReader.of(posts)
    fields = [field for variant in variants for field in variant.learner.fields]
    cells = reader.to_label(["author", "links", *fields], dated=True)
    cells, epochs = cells.sort("date", maintain_order=True), [*trains, *tests]
    first = cells.filter(trains[0].holds(cells["date"]))
    languages = Languages.of(first["text"])
    no_graph = graph and not models and lack_of_graph(dump, last_day(first), languages.main.code)
    if no_graph:
        graph = False
        variants = _variants(models, protocol, graph=graph, encoder=bool(encoder), adapt=adapt)
    learners = _configured(variants, graph=graph, encoder=encoder, options=options or {})
    study_class = PaperProtocol if protocol == "paper" else Comparison
    graph = graph and any(variant.graph for variant in variants)
    if (refresh or propose_roots) and not graph:
        raise KgtopicError("--refresh and --propose-roots need a model that reads the graph.")
    runner = Runner(
        dump=dump, graph=graph, language=languages.main, seed=seed, tables=study_class.tables
    )
    runner.note(*[no_graph] if no_graph else [])
    if disjoint_authors is None:
        disjoint_authors = "author" in fields and cells["author"].is_not_null().any()
    keep_unlabelled = any(learner.uses_unlabelled for learner in learners)

    def transfer(epoch: Epoch, later: Sequence[Epoch]) -> Transfer:
        table, notes = posts_in(reader, cells, epoch, epochs, keep_unlabelled=keep_unlabelled)
        runner.note(*notes)
        if disjoint_authors:
            table, note = without_shared_authors(
                table, epochs if rolling and protocol == "all" else trains
            )
            runner.note(note)
        graphs = runner.graphs_for(last_day(epoch.posts_of(table)), f"the training epoch {epoch}")
        later = [test for test in later if test.start >= epoch.end]
        refreshed = {
            test: runner.refreshed(graphs, last_day(test.posts_of(table)))
            for test in later
            if refresh
        }
        if refresh and all(g.snapshot is graphs[0].snapshot for g in refreshed.values()):
            runner.note(f"No test epoch has a newer snapshot than {epoch}, so none is refreshed.")
            refreshed = {}
        return Transfer(table, epoch, later, graphs, refreshed)

    all_labels = reader.with_labels(cells, trains[0])["labels"]
    labels = sorted(all_labels.explode().drop_nulls().unique())
    every_label = label_names(all_labels, described)
    plan = [(epoch, tests) for epoch in trains]
    settings = {"posts": reader.name, "train": listed(trains), "test": listed(tests, 50)}
    settings |= {name: str(value) for name, value in (options or {}).items()}
    settings["language"] = language_name(runner.language.code)
    study: PaperProtocol | Comparison
    opened = None
    if protocol == "paper":
        studied = matched_topics(described, labels) or {label: Topic(label) for label in labels}
        models = [variant.name for variant in variants]
        study = PaperProtocol(runner, studied, models, propose_roots=propose_roots)
    else:
        # An epoch may lack a topic; one that no post has is a misspelling.
        Constraints.of(matched_topics(described, every_label), every_label)
        plan += [(a, [b]) for a, b in pairwise(tests) if rolling and a not in trains]
        followed = [(a, later) for a, later in plan if any(e.start >= a.end for e in later)]
        plan = followed or plan
        opened = encoder_for((v.learner for v in variants if v.encoder), encoder, languages)
        settings["encoder"] = opened.name if opened else "none"
        study = Comparison(
            runner,
            variants,
            topics=described,
            potentials=read_potentials(topics),
            encoder=opened,
            is_usual=not models,
            propose_roots=propose_roots,
            same_epoch=trains if same_epoch else [],
        )
    # All snapshots are chosen first, so that a missing one stops the work before it starts.
    transfers = [transfer(epoch, later) for epoch, later in plan]
    with opened.remembering() if opened else nullcontext():
        for each in transfers:
            study.run(each)
    runner.require_results("No model could be trained.")
    return runner.outcome("paper" if protocol == "paper" else "comparison", **settings)


def _configured(
    variants: Sequence[Variant], *, graph: bool, encoder: str | None, options: Mapping[str, Any]
) -> list[Learner]:
    """The variants' learners. The options go to those that take any."""
    learners = [variant.learner for variant in variants]
    for learner in learners:
        takes_options = learner.options or not any(other.options for other in learners)
        learner.configure(graph=graph, encoder=encoder, options=options if takes_options else {})
    return learners


def _variants(
    models: Sequence[str] | None, protocol: str, *, graph: bool, encoder: bool, adapt: bool
) -> list[Variant]:
    if protocol == "paper":
        models = models or (list(PAPER_MODELS) if graph else ["BoW"])
    named = list(map(Variant.named, [models] if isinstance(models, str) else models or []))
    variants = named or usual_variants(graph=graph, encoder=encoder)
    if protocol == "paper":
        if others := [variant.name for variant in variants if variant.name not in PAPER_MODELS]:
            raise KgtopicError(
                f"The paper protocol runs {listed(PAPER_MODELS, 19)}; not {listed(others)}."
            )
    elif adapt:
        variants.append(Variant.named(f"{defaults.LEARNER}+adapt"))
    return list({variant.name: variant for variant in variants}.values())
