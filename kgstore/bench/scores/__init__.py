"""Define the scores. NumPy is imported on use, so that the terminal UI can load their descriptions."""
