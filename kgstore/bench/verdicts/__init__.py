"""Decide which technique a run recommends for each question, and explain why."""
