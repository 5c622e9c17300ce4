"""Render a run as tables, figures and an HTML report."""
