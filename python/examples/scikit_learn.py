"""Fits scikit-learn's estimators to pycleat's arrays, and compares them with the same on NumPy's.

usage: SCIPY_ARRAY_API=1 python scikit_learn.py
"""

from typing import Any

import numpy
import sklearn
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pycleat


def accuracy(images: Any, labels: Any) -> float:
    train, test, train_labels, test_labels = train_test_split(images, labels, random_state=1)
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=200)).fit(train, train_labels)
    predicted = model.predict(test)
    score = float(accuracy_score(test_labels, predicted))
    print(f"{type(predicted).__module__:14} accuracy {score:.4f}")
    return score


def main() -> None:
    images, labels = load_digits(return_X_y=True)
    images = images.astype(numpy.float32)
    expected = accuracy(images, labels)
    with sklearn.config_context(array_api_dispatch=True):
        found = accuracy(pycleat.asarray(images), pycleat.asarray(labels))
    if abs(found - expected) > 0.005:
        raise SystemExit("the two differ")


if __name__ == "__main__":
    main()
