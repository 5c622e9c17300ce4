from kgstore._utils.options import format_cli_arguments, render_message
from kgstore.messages import Function, Message, Option


def test_cli_arguments_repeat_flag_for_lists_and_dicts():
    options = {"root_class": "Recipe", "lengths": [5, 10], "params": {"wl.directed": False}, "lenient": True}
    expected = "--class Recipe --length 5 --length 10 --param wl.directed=false --lenient"
    assert format_cli_arguments(options) == expected.split()


def test_render_message_uses_irregular_flags_and_commands():
    message = Message(t"{Option('features', 'ex:p')} or {Function('split_into')}")
    assert render_message(message) == "--feature ex:p or `kgstore split --into`"


def test_render_message_preserves_plain_text():
    assert render_message("a=b and `code`") == "a=b and `code`"


def test_render_message_applies_custom_formatter():
    message = Message(t"Lower {Option('depth')}.")
    assert render_message(message, lambda reference: reference.name.title()) == "Lower Depth."
