import numpy as np
import pytest
from edgeasc_export.graphs.convert import export_graph, to_onnx
from edgeasc_export.scenes import Block, KernelSVM, LabelTreeEmbedding
from edgeasc_export.scenes.export import export_model  # noqa: F401  (registers the converters)
from edgeasc_export.scenes.kernels import KERNELS
from edgeasc_export.scenes.label_tree import leaves, splits
from sklearn import config_context
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from edgeasc import EdgeascError
from edgeasc.inference.graph import open_session


def blobs(classes=4, count=400, spread=2.5):
    X, y = make_blobs(count, 6, centers=classes, cluster_std=spread, random_state=1)
    return X.astype(np.float32), y


def in_onnx(estimator, X):
    graph = to_onnx(estimator, {"x": [None, X.shape[1]]}, ["y"])
    return open_session(graph).run(None, {"x": X})[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_hierarchy_is_recovered(seed):
    random = np.random.default_rng(seed)
    # Each bit of a class's number moves it along one axis, the first bit furthest.
    numbers = np.repeat(np.arange(8), 150)
    X = (numbers[:, None] >> [2, 1, 0] & 1) * [6, 2.5, 0.8] + random.normal(size=(1200, 3))
    names = random.permutation(list("abcdefgh"))
    tree = LabelTreeEmbedding(random_state=seed).fit(X, names[numbers]).tree_
    found = {frozenset(side) for pair in splits(tree) for side in pair}
    planted = {frozenset(names[n : n + size]) for size in (1, 2, 4) for n in range(0, 8, size)}
    assert found == planted
    assert sorted(leaves(tree)) == list("abcdefgh")


def test_training_embeddings_come_from_trees_that_never_saw_the_group():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 10)
    X = random.normal(size=(60, 5))[groups] + random.normal(0, 0.01, (600, 5))
    y = groups % 2
    embedding = LabelTreeEmbedding(min_samples_leaf=1, random_state=0)
    held_out = embedding.fit_transform(X, y, groups)
    assert np.mean((embedding.transform(X)[:, 0] > 0.5) == y) > 0.95
    assert np.mean((held_out[:, 0] > 0.5) == y) < 0.7


def test_the_forests_keep_to_their_limit_and_agree_with_onnx():
    X, y = blobs(count=1500, spread=6)
    embedding = LabelTreeEmbedding(max_nodes=2_000, random_state=0).fit(X[:1000], y[:1000])
    trees = [tree for parts in embedding.forests_ for part in parts for tree in part.estimators_]
    assert 1_000 < sum(tree.tree_.node_count for tree in trees) <= 2_000
    np.testing.assert_allclose(in_onnx(embedding, X), embedding.transform(X), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_agrees_with_onnx(kernel, classes):
    X, y = blobs(classes, spread=4)
    X[:, :2], X[:, 4:] = 1 / (1 + np.exp(-X[:, :2] / 4)), np.abs(X[:, 4:])
    blocks = [Block([0, 1], "likelihoods"), Block([2, 3], whitening=1), Block([4, 5], "deviations")]
    blocks.append(Block([2, 3, 4], "direction", 0.5))
    svm = KernelSVM(kernel=kernel, blocks=blocks, random_state=0).fit(X[:250], y[:250])
    assert svm.score(X[250:], y[250:]) > 1.4 / classes
    np.testing.assert_allclose(in_onnx(svm, X), svm.predict_proba(X), atol=1e-3)


def test_an_export_that_differs_from_scikit_learn_is_refused():
    X, y = blobs()
    embedding = LabelTreeEmbedding(n_estimators=5, random_state=0).fit(X, y)
    with pytest.raises(EdgeascError, match="differs from scikit-learn"):
        export_graph(embedding, {"x": X}, {"y": embedding.transform(X) + 0.01})


def test_the_machines_answer_as_scikit_learns_own_do():
    X, y = blobs(count=800, spread=4)
    svm = KernelSVM(kernel="rbf", C=2, random_state=0).fit(X[:400], y[:400])
    Z = (X - X[:400].mean(axis=0)) / X[:400].std(axis=0)
    stock = SVC(C=2, gamma=1 / 12).fit(Z[:400], y[:400])
    assert np.mean(svm.predict(X[400:]) == stock.predict(Z[400:])) > 0.96


def test_probabilities_are_calibrated_and_survive_fewer_support_vectors():
    X, y = blobs(count=4000, spread=7)
    full = KernelSVM(random_state=0).fit(X[:800], y[:800])
    small = KernelSVM(max_support=80, random_state=0).fit(X[:800], y[:800])
    assert len(small.support_vectors_) <= 80 < len(full.support_vectors_) / 3
    accuracy = full.score(X[800:], y[800:])
    assert accuracy < 0.9
    for svm in (full, small):
        assert svm.predict_proba(X[800:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)
    assert small.score(X[800:], y[800:]) > accuracy - 0.02


def test_both_work_in_a_pipeline_and_a_search_by_group():
    X, y = blobs(3, 180, spread=1.5)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            LabelTreeEmbedding(n_estimators=15, random_state=0).set_fit_request(groups=True),
            KernelSVM(C=1, random_state=0).set_fit_request(groups=True),
        )
        search = GridSearchCV(pipeline, {"kernelsvm__kernel": ["linear", "rbf"]}, cv=GroupKFold(3))
        search.fit(X, y, groups=np.arange(180) // 6)
    assert search.best_score_ > 0.9
    assert search.predict_proba(X).shape == (180, 3)


WEIGHTS = "folds are drawn by sample, so a weight is not a repeat"
OUT_OF_FOLD = "fit_transform is out of fold"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator", [LabelTreeEmbedding(n_estimators=4, n_folds=2), KernelSVM(C=1, n_folds=2)]
)
def test_scikit_learns_own_checks_pass(estimator):
    excused = {
        "check_sample_weight_equivalence_on_dense_data": WEIGHTS,
        "check_transformer_general": OUT_OF_FOLD,
        "check_transformer_data_not_an_array": OUT_OF_FOLD,
    }
    results = check_estimator(estimator, expected_failed_checks=excused, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
