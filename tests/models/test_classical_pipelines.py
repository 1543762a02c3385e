"""Pipelines trained in scikit-learn, XGBoost and LightGBM, and converted as their users do, match ONNX Runtime."""

import numpy as np
import onnxmltools
import pytest
import skl2onnx
from lightgbm import LGBMClassifier, LGBMRegressor
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx.common import data_types
from sklearn import ensemble, linear_model, preprocessing, svm
from sklearn.decomposition import PCA
from sklearn.feature_extraction import DictVectorizer
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from tests.support import LEVELS, Model, Tolerance, open_session
from tests.support.ml_nodes import assert_values_match, reference_values

FEATURES = 6
BATCH_SIZES = [1, 203]
TOLERANCE = Tolerance(1e-4, 1e-4)
FOREST = {"n_estimators": 20, "random_state": 0}
XGBOOST = {**FOREST, "n_jobs": 1}
LIGHTGBM = {**XGBOOST, "verbose": -1, "min_data_per_group": 5}


def draw_rows(count, seed, with_gaps=False):
    """Normal features, except that the last is one of eight categories."""
    generator = np.random.default_rng(seed)
    rows = generator.standard_normal((count, FEATURES)).astype(np.float32)
    rows[:, -1] = generator.integers(0, 8, count)
    if with_gaps:
        rows[generator.random(rows.shape) < 0.1] = np.nan
    return rows


def targets_for(rows, task):
    rows = np.nan_to_num(rows)
    value = rows[:, 0] + rows[:, 1] * rows[:, 2] + 2 * np.isin(rows[:, -1], [1, 4, 6]) - 0.75
    classes = np.digitize(value, [-1, 0, 1])
    return {
        "regression": value,
        "binary": (value > 0).astype(np.int64),
        "multiclass": classes,
        "named": np.array(["poor", "fair", "good", "best"])[classes],
    }[task]


def check_converted(converted, batches):
    model = Model(converted.SerializeToString(), {})
    cases = [({"rows": batch}, reference_values(Model(model.data, {"rows": batch}))) for batch in batches]
    for level in LEVELS:
        session = open_session(model, level)
        for feeds, expected in cases:
            assert_values_match(session.run(None, feeds), expected, TOLERANCE)


def scaled(estimator):
    return make_pipeline(preprocessing.StandardScaler(), estimator)


CLASSIFIERS = {
    "logistic regression": lambda: scaled(linear_model.LogisticRegression()),
    "linear svc": svm.LinearSVC,
    "svc": lambda: scaled(svm.SVC()),
    "svc with probabilities": lambda: scaled(svm.SVC(kernel="poly", probability=True, random_state=0)),
    "decision tree": lambda: make_pipeline(preprocessing.Binarizer(), DecisionTreeClassifier(random_state=0)),
    "random forest": lambda: ensemble.RandomForestClassifier(**FOREST),
    "gradient boosting": lambda: ensemble.GradientBoostingClassifier(**FOREST),
    "adaboost": lambda: ensemble.AdaBoostClassifier(**FOREST),
    "naive bayes": lambda: make_pipeline(PCA(4), GaussianNB()),
    "perceptron": lambda: scaled(MLPClassifier((8,), solver="lbfgs", tol=0.05, random_state=0)),
}
REGRESSORS = {
    "ridge": lambda: make_pipeline(preprocessing.RobustScaler(), linear_model.Ridge()),
    "svr": lambda: make_pipeline(preprocessing.Normalizer(), svm.SVR()),
    "one-class svm": svm.OneClassSVM,
    "extra trees": lambda: ensemble.ExtraTreesRegressor(**FOREST),
    "gradient boosting": lambda: ensemble.GradientBoostingRegressor(**FOREST),
    "isolation forest": lambda: ensemble.IsolationForest(n_estimators=4, random_state=0),
}


def check_scikit_learn(pipeline, task, with_gaps=False):
    rows = draw_rows(300, 0, with_gaps)
    pipeline.fit(rows, targets_for(rows, task))
    inputs = [("rows", data_types.FloatTensorType([None, FEATURES]))]
    converted = skl2onnx.convert_sklearn(pipeline, initial_types=inputs, target_opset={"": 21, "ai.onnx.ml": 3})
    check_converted(converted, [draw_rows(size, 1, with_gaps) for size in BATCH_SIZES])


@pytest.mark.parametrize("task", ["binary", "multiclass", "named"])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_scikit_learn_classifier(name, task):
    check_scikit_learn(CLASSIFIERS[name](), task)


@pytest.mark.parametrize("name", REGRESSORS)
def test_scikit_learn_regressor_or_detector(name):
    check_scikit_learn(REGRESSORS[name](), "regression")


def test_scikit_learn_with_missing_values():
    check_scikit_learn(make_pipeline(SimpleImputer(), linear_model.LogisticRegression()), "binary", with_gaps=True)
    check_scikit_learn(ensemble.RandomForestClassifier(**FOREST), "multiclass", with_gaps=True)


@pytest.mark.parametrize(
    "encoder", [preprocessing.OneHotEncoder(handle_unknown="ignore"), preprocessing.OrdinalEncoder()], ids=str
)
def test_scikit_learn_with_string_features(encoder):
    def draw_words(count, seed):
        return np.random.default_rng(seed).choice(["red", "green", "blue"], (count, 2)).astype(object)

    words = draw_words(100, 0)
    pipeline = make_pipeline(encoder, linear_model.LogisticRegression()).fit(words, words[:, 0])
    converted = skl2onnx.convert_sklearn(pipeline, initial_types=[("rows", data_types.StringTensorType([None, 2]))])
    check_converted(converted, [draw_words(size, 1) for size in BATCH_SIZES])


def test_scikit_learn_with_a_dictionary():
    records = [{"age": 1.0, "height": 2.0}, {"height": 1.0, "weight": 3.0}, {"age": 4.0}]
    pipeline = make_pipeline(DictVectorizer(sparse=False), linear_model.Ridge()).fit(records, [1, 2, 3])
    record = data_types.DictionaryType(data_types.StringTensorType([1]), data_types.FloatTensorType([]))
    check_converted(skl2onnx.convert_sklearn(pipeline, initial_types=[("rows", record)]), records)


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_xgboost(task):
    rows = draw_rows(300, 0, with_gaps=True)
    booster = (XGBRegressor if task == "regression" else XGBClassifier)(**XGBOOST).fit(rows, targets_for(rows, task))
    converted = onnxmltools.convert_xgboost(booster, initial_types=[("rows", FloatTensorType([None, FEATURES]))])
    check_converted(converted, [draw_rows(size, 1, with_gaps=True) for size in BATCH_SIZES])


def test_xgboost_whose_leaves_are_all_positive_predicts_as_the_library_does():
    rows = draw_rows(300, 0)
    booster = XGBClassifier(n_estimators=2, max_depth=1, base_score=0.3, n_jobs=1)
    booster.fit(rows, np.random.default_rng(0).random(300) < np.where(rows[:, 0] > 0, 0.95, 0.5))
    converted = onnxmltools.convert_xgboost(booster, initial_types=[("rows", FloatTensorType([None, FEATURES]))])
    [leaves] = [each.floats for each in converted.graph.node[0].attribute if each.name == "class_weights"]
    assert min(leaves) > 0
    outputs = open_session(Model(converted.SerializeToString(), {})).run(None, {"rows": rows})
    assert_values_match(outputs, [booster.predict(rows).astype(np.int64), booster.predict_proba(rows)], TOLERANCE)


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass", "named"])
def test_lightgbm_with_a_categorical_feature(task):
    rows = draw_rows(300, 0, with_gaps=True)
    booster = (LGBMRegressor if task == "regression" else LGBMClassifier)(**LIGHTGBM)
    booster.fit(rows, targets_for(rows, task), categorical_feature=[FEATURES - 1])
    converted = onnxmltools.convert_lightgbm(booster, initial_types=[("rows", FloatTensorType([None, FEATURES]))])
    check_converted(converted, [draw_rows(size, 1, with_gaps=True) for size in BATCH_SIZES])
