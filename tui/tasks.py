"""Decorators that run async methods as Textual workers, so that waiting does not block the UI."""

from collections.abc import Callable, Coroutine
from functools import partial, wraps
from typing import Any

from textual.css.query import NoMatches
from textual.dom import DOMNode
from textual.worker import Worker

from .job_queues import OperationCancelledError
from .jobs.worker import JobError


def background_task(
    method: Callable[..., Coroutine[Any, Any, None]], *, exclusive: bool = True
) -> Callable[..., Worker[None]]:
    """Run `method` as a worker and show its JobError. If `exclusive`, a call cancels the previous one."""

    async def run_and_report_errors(node: DOMNode, *args: Any) -> None:
        try:
            await method(node, *args)
        except OperationCancelledError:
            pass
        except JobError as error:
            show_message(node, str(error), "error")
        except NoMatches:
            if node.app.is_running:  # on quitting, widgets are removed before workers are cancelled
                raise

    @wraps(method)
    def start_worker(node: DOMNode, *args: Any) -> Worker[None]:
        return node.run_worker(
            partial(run_and_report_errors, node, *args), group=method.__name__, exclusive=exclusive
        )

    return start_worker


concurrent_background_task = partial(background_task, exclusive=False)


def show_message(node: DOMNode, message: str, severity: Any = "information") -> None:
    """Show a message under the tab in view, and in the dialog over it."""
    node.app.notify(message, severity=severity)
