"""The widgets that tabs and dialogs share."""
