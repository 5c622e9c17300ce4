"""Defines the dark and the light theme."""

from textual.theme import Theme

DARK = Theme(
    "kgstore-dark",
    primary="#6cb6ff",
    secondary="#b69cff",
    accent="#f2b866",
    success="#72d39a",
    warning="#e8c468",
    error="#ff8591",
    foreground="#dde3ee",
    background="#12161f",
    surface="#181e2a",
    panel="#252e40",
)
LIGHT = Theme(
    "kgstore-light",
    primary="#1560bd",
    secondary="#6f42c1",
    accent="#a85400",
    success="#1a7439",
    warning="#8a6300",
    error="#c0273b",
    foreground="#1f2633",
    background="#fbfbfd",
    surface="#f1f3f8",
    panel="#dde3ee",
    dark=False,
)
