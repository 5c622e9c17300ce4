"""The terminal UI: `app` is the Textual application, and `jobs` has the work for its child processes."""
