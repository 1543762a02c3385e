"""Fits scikit-learn pipelines to seeded tables, and converts them with the converter's default settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import skl2onnx
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, StringTensorType
from sklearn import cluster, decomposition, ensemble, linear_model, naive_bayes, neighbors, neural_network, svm
from sklearn import preprocessing as steps
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from bench.models.inputs import Inputs, InputSize

_TRAINING_ROWS = 600
_TENSOR_TYPES = {"float32": FloatTensorType, "float64": DoubleTensorType, "object": StringTensorType}


def _by_kind_of_column() -> Any:
    """For a table of four numbers and three words."""
    return ColumnTransformer(
        [("numbers", steps.StandardScaler(), [0, 1, 2, 3]), ("words", steps.OneHotEncoder(), [4, 5, 6])]
    )


_STEPS: dict[str, Callable[[], list[Any]]] = {
    "logistic_regression": lambda: [steps.StandardScaler(), linear_model.LogisticRegression()],
    "mixed_columns": lambda: [_by_kind_of_column(), linear_model.LogisticRegression()],
    # With pure leaves, classes often tie, and rounding then picks the label.
    "random_forest": lambda: [SimpleImputer(), ensemble.RandomForestClassifier(min_samples_leaf=3, random_state=0)],
    "gradient_boosting": lambda: [ensemble.GradientBoostingRegressor(random_state=0)],
    "support_vectors": lambda: [steps.StandardScaler(), decomposition.PCA(8), svm.SVR()],
    "nearest_neighbours": lambda: [steps.MinMaxScaler(), neighbors.KNeighborsRegressor()],
    "k_means": lambda: [steps.StandardScaler(), cluster.KMeans(random_state=0)],
    "naive_bayes": lambda: [naive_bayes.GaussianNB()],
    "perceptron": lambda: [steps.StandardScaler(), neural_network.MLPClassifier(max_iter=2000, random_state=0)],
    "polynomial_ridge": lambda: [steps.StandardScaler(), steps.PolynomialFeatures(), linear_model.Ridge()],
}


def fit_and_convert(name: str, inputs: Inputs, destination: Path) -> None:
    feeds = inputs.make(InputSize(batch=_TRAINING_ROWS), seed=1)
    table = np.concatenate(list(feeds.values()), axis=1)
    first, second, third = table[:, :3].astype(np.float64).T
    classes = np.digitize(first + np.sin(second) + third / 3, [-0.7, 0.7])
    pipeline = make_pipeline(*_STEPS[name]()).fit(table, classes)

    types = [(column, _TENSOR_TYPES[array.dtype.name]([None, array.shape[1]])) for column, array in feeds.items()]
    destination.write_bytes(skl2onnx.convert_sklearn(pipeline, name, types).SerializeToString())
