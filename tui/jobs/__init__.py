"""The jobs that run in child processes. They do not import Textual, and return picklable values."""
