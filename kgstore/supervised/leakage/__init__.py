"""Detect label leakage: predicates that encode the labels which are to be predicted."""
