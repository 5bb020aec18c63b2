"""One-vs-rest SVMs with the histogram intersection kernel."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from planes.embedding.intersection import PiecewiseDecision, intersection_kernel
from planes.geometry import Array


class IntersectionSVM(BaseEstimator):
    def __init__(self, c: float = 1.0) -> None:
        self.c = c

    def fit(self, samples: Array, signs: Array) -> Self:
        """`signs` is (samples, classes): 1 in the class, -1 outside it, 0 to leave out of its SVM."""
        kernel = intersection_kernel(np.ascontiguousarray(samples))
        self.decisions_ = []
        for column in signs.T:
            used = np.flatnonzero(column)
            svm = SVC(C=self.c, kernel="precomputed", class_weight="balanced")
            svm.fit(kernel[np.ix_(used, used)], column[used])
            vectors = samples[used[svm.support_]]
            self.decisions_.append(PiecewiseDecision.of(vectors, svm.dual_coef_[0], svm.intercept_[0]))
        return self

    def decision_function(self, samples: Array) -> Array:
        check_is_fitted(self)
        return np.column_stack([decision(samples) for decision in self.decisions_])
