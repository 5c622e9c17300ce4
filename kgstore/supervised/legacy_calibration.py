"""Rebuild the decoder of a format 1 predictor, which stored no `Domain`, from its training vectors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kgstore._utils.arrays import Floats

from .calibration import ClassDecoder, Decoder, Domain, NumberDecoder, compute_margins
from .kernel_ridge import PENALTIES, KernelRidge


def upgrade_decoder(stored: Mapping[str, Any], ridge: KernelRidge) -> Decoder:
    """Return a decoder with the same labels. Leave-one-out estimates replace the held-out ones."""
    from scipy.special import expit

    kernel_matrix, estimates = ridge.estimate_training_graphs()
    if "names" not in stored:
        label_span = float(np.ptp(estimates.outputs))
        return NumberDecoder(**stored, label_span=label_span, domain=Domain.fit(estimates))
    class_scores = _compute_leave_one_out_scores(kernel_matrix, estimates.outputs, ridge.coefficients)
    probabilities = expit(stored["slope"] * compute_margins(class_scores) + stored["intercept"])
    return ClassDecoder.fit_probabilities(
        stored["names"], replace(estimates, outputs=class_scores), probabilities
    )


def _compute_leave_one_out_scores(kernel_matrix: Floats, fitted: Floats, coefficients: Floats) -> Floats:
    """Recover the penalty, for which `fitted + penalty * coefficients` is 0 or 1, and apply it."""
    from scipy import linalg

    def compute_rounding_error(penalty: float) -> float:
        targets = fitted + penalty * coefficients
        return float(np.abs(targets * (1 - targets)).sum())

    penalty = min(PENALTIES, key=compute_rounding_error)
    inverse = linalg.inv(kernel_matrix + penalty * np.eye(len(fitted)), assume_a="pos")
    return fitted + penalty * coefficients - coefficients / inverse.diagonal()[:, None]
