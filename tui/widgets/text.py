"""Converts data to `Content`, since Textual would parse a plain string as markup."""

from textual.content import Content
from textual.widget import Widget

from kgstore._utils.formatting import escape_controls
from kgstore.messages import Message

from ..jobs.messages import render_for_ui


def create_content(text: str, style: str = "") -> Content:
    text = escape_controls(render_for_ui(text) if isinstance(text, Message) else text)
    return Content.styled(text, style) if style else Content(text)


def set_caption(widget: Widget, title: str, subtitle: str = "") -> None:
    widget.border_title = create_content(title)
    widget.border_subtitle = create_content(subtitle) if subtitle else None
