"""The SVMs, feature selection and belief propagation, against scikit-learn and pgmpy."""

from pathlib import Path

import numpy as np
import polars as pl
from measure import Cost, call, command, report
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import mutual_info_classif
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from kgtopic import PostReader, open_snapshot
from kgtopic.features.inputs import Inputs
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.features.views import LONGITUDINAL_VIEWS, PAPER_VIEWS, view_counts
from kgtopic.learners.constraints import Constraints
from kgtopic.learners.kernel_svm import best_setting, stratified_folds
from kgtopic.learners.paper_grid import PAPER_MODELS
from kgtopic.parallel import in_threads
from kgtopic.snapshot.interface import Facet
from kgtopic.studies.longitudinal.selection import Selection
from kgtopic.studies.paper.folds import FOLDS, CrossValidation
from kgtopic.text.languages import ENGLISH
from kgtopic.topics import Topic

# The dense SVMs are slow, so only these folds are run, side by side, and their time is scaled.
DENSE_FOLDS = 2
SVM_POSTS = 1200


def svms(dump: str, labelled: Path) -> None:
    """The commonest label against the rest. The peer is given the settings that kgtopic tunes."""
    posts = (
        PostReader(labelled)
        .labelled()
        .with_columns(pl.col("labels").list.first())
        .sample(fraction=1, shuffle=True, seed=0)
    )
    posts = posts.with_columns(positive=pl.col("labels") == posts["labels"].mode()[0])
    posts = posts.filter(pl.int_range(pl.len()).over("positive") < SVM_POSTS // 2).sample(
        fraction=1, shuffle=True, seed=0
    )
    inputs, truth = (
        Inputs(posts, open_snapshot(dump), language=ENGLISH),
        posts["positive"].to_numpy(),
    )
    graph = TopicGraph(inputs.graph, Topic.of_roots(["War", "dbo:MilitaryConflict"]))
    counts = view_counts(inputs, PAPER_VIEWS)
    weights = {view: graph.weights(view, counts[view].keys) for view in Facet}
    everyone, folds, found = np.arange(len(posts)), stratified_folds(truth, FOLDS), []
    validation = CrossValidation(list(PAPER_MODELS), counts, everyone, truth, lambda _: weights)
    ours = call(lambda: found.extend(validation.predictions(everyone[:0])))
    trials = validation.trials()

    def dense(fold: int) -> tuple[float, int]:
        inside = folds != fold
        kernels, seconds, differences = validation.kernels(inside), 0.0, 0
        for at, parts in enumerate(PAPER_MODELS.values()):
            degree, penalty = best_setting(trials[fold % 2][at][:, inside], truth[inside])
            matrix = np.hstack([kernels.scaled(part, counts).toarray() for part in parts])
            svc = SVC(kernel="poly", degree=degree, C=penalty, gamma=1, coef0=1)
            cost, predicted = _fit_and_predict(svc, matrix, truth, inside)
            seconds += cost.seconds
            differences += int((predicted != found[0][~inside, at]).sum())
        return seconds, differences

    with threadpool_limits(1):
        seconds, differences = np.array(list(in_threads(dense, range(DENSE_FOLDS)))).T
    compared = (folds < DENSE_FOLDS).sum() * len(PAPER_MODELS)
    remark = (
        f"peer: {DENSE_FOLDS} folds, scaled; "
        f"{differences.sum():.0f} of {compared:,} predictions differ"
    )
    report(
        "19 SVMs, 10 folds", ours, "dense `SVC`", Cost(seconds.mean() * FOLDS / DENSE_FOLDS), remark
    )


def _fit_and_predict(
    svc: SVC, matrix: np.ndarray, truth: np.ndarray, inside: np.ndarray
) -> tuple[Cost, np.ndarray]:
    predicted = []
    cost = call(
        lambda: predicted.append(svc.fit(matrix[inside], truth[inside]).predict(matrix[~inside]))
    )
    return cost, predicted[0]


def selection(posts: Path, size: int = 10_000) -> None:
    """Counting features and ranking them by mutual information with having a hashtag."""
    sample = PostReader(posts).table(["author", "location"]).sample(size, seed=0)
    truth, texts = sample["text"].str.contains("#").to_numpy(), sample["text"].to_list()

    def theirs() -> None:
        counts = CountVectorizer(binary=True, min_df=2, stop_words="english").fit_transform(texts)
        mutual_info_classif(counts.tocsc(), truth, discrete_features=True)

    ours = call(
        lambda: Selection.of(
            view_counts(Inputs(sample, None, language=ENGLISH), LONGITUDINAL_VIEWS), truth
        ),
        2,
    )
    report(
        f"Feature selection, {size:,} posts",
        ours,
        "`CountVectorizer`, `mutual_info_classif`",
        call(theirs),
        "peer: terms only",
    )


def propagation(scratch: Path, posts: int = 2000) -> None:
    """300 topics: 20 parents in a chain of exclusions, with 14 children each."""
    topics = {f"t{at}": Topic(f"t{at}", parents=(f"t{at % 20}",)) for at in range(20, 300)}
    topics |= {f"t{at}": Topic(f"t{at}", excludes=(f"t{at - 1}",)) for at in range(1, 20)}
    constraints = Constraints.of(topics, [f"t{at}" for at in range(300)])
    scores = np.random.default_rng(0).beta(0.3, 3, (posts, 300)).clip(1e-6, 1 - 1e-6)
    np.savez(
        scratch / "graph.npz",
        scores=scores[:2],
        inclusions=constraints.inclusions,
        exclusions=constraints.exclusions,
        marginals=constraints(scores[:2]),
    )
    script = Path(__file__).with_name("peers") / "pgmpy_marginals.py"
    difference, seconds = map(
        float, command("uv", "run", "--quiet", script, scratch / "graph.npz").output.split()[-2:]
    )
    remark = f"peer: 2 posts, scaled; marginals differ by {difference:.0e}"
    report(
        f"Constraints, {posts:,} posts",
        call(lambda: constraints(scores), 2),
        "pgmpy",
        Cost(seconds * posts),
        remark,
    )
