"""Supervised learning on embedded graphs: labels, leakage checks, evaluation, calibration and prediction."""
