"""The status line with the progress of jobs, and the footer with the active key bindings."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, ProgressBar, Static

from ..cells import format_duration
from ..job_queues import JobQueue
from ..jobs.worker import Progress
from .text import create_content

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
REFRESH_SECONDS = 0.2
DISPLAY_DELAY_SECONDS = 0.25
MIN_STEPS_FOR_ESTIMATE = 20
MAX_ESTIMATE_GROWTH = 1.25


@dataclass
class MonotonicProgress:
    """Filters one job's progress reports, so that the displayed progress never decreases."""

    share: float = 0
    has_stages: bool = False
    seconds_left: float = float("inf")

    def read(self, progress: Progress) -> tuple[float | None, float | None]:
        """Return the completed share and the seconds left, each None if unknown.

        A job that starts counting anew has stages of unknown weights, and so no share.
        An estimate that is early, or well above the last one, is not shown.
        """
        if not progress.total:
            return None if self.has_stages or not self.share else self.share, None
        share = progress.done / progress.total
        seconds_left = progress.seconds_left
        self.has_stages |= share < self.share
        self.share = max(share, self.share)
        is_early = progress.done < min(MIN_STEPS_FOR_ESTIMATE, progress.total / 4)
        if seconds_left is None or is_early or seconds_left > MAX_ESTIMATE_GROWTH * self.seconds_left:
            seconds_left = None
        else:
            seconds_left = min(seconds_left, self.seconds_left)
            self.seconds_left = seconds_left
        return None if self.has_stages else share, seconds_left


class StatusLine(Horizontal):
    """Shows the progress of the first busy queue, or else `summary`.

    queues: gives each queue with whether Esc would cancel it, the most relevant first.
    """

    def __init__(self, queues: Callable[[], Iterable[tuple[JobQueue, bool]]]) -> None:
        super().__init__()
        self.summary = ""
        self._iter_queues = queues
        self._bar = ProgressBar(total=1, show_percentage=False, show_eta=False)
        self._text = Static(Content())
        self._progress_filters: dict[JobQueue, tuple[float, MonotonicProgress]] = {}

    def compose(self) -> ComposeResult:
        yield self._bar
        yield self._text

    def on_mount(self) -> None:
        self.set_interval(REFRESH_SECONDS, self._update)

    def _update(self) -> None:
        # Under a dialog, each change would redraw the whole screen.
        for queue, is_cancellable in self._iter_queues() if self.screen.is_active else ():
            progress = queue.progress
            now = time.monotonic()
            if progress and now - queue.start_time >= DISPLAY_DELAY_SECONDS:
                if (
                    queue not in self._progress_filters
                    or self._progress_filters[queue][0] != queue.start_time
                ):
                    self._progress_filters[queue] = queue.start_time, MonotonicProgress()
                share, seconds_left = self._progress_filters[queue][1].read(progress)
                self._show(
                    _format_progress(progress, now - queue.busy_since, seconds_left, is_cancellable), share
                )
                return
        self._show(create_content(self.summary, "$foreground 70%"))

    def _show(self, text: Content, share: float | None = None) -> None:
        self._bar.display = share is not None
        if share is not None:
            self._bar.update(progress=share)
        if text != self._text.content:
            self._text.update(text, layout=False)


def _format_progress(
    progress: Progress, seconds: float, seconds_left: float | None, is_cancellable: bool
) -> Content:
    parts = [Content(format_duration(seconds))]
    if is_cancellable:
        parts.append(Content.assemble(("Esc", "bold $accent"), " cancels"))
    count = f"{progress.done:,}/{progress.total:,} " if progress.total else ""
    parts.append(create_content(count + progress.description))
    if seconds_left is not None:
        parts.insert(1, Content(f"{format_duration(seconds_left)} left"))
    spinner = SPINNER[int(seconds / REFRESH_SECONDS) % len(SPINNER)]
    return Content.assemble((spinner, "$accent"), " ", Content(" · ").join(parts))


class KeyFooter(Footer):
    """Keeps Help and Quit in view. In a narrow terminal it leaves out the tab's last keys instead."""

    def __init__(self) -> None:
        super().__init__(compact=True, show_command_palette=False)
        self._displayed_state: object = None

    def bindings_changed(self, screen: Screen[Any]) -> None:
        # Rebuilding costs about 40 ms, and most moves of the focus change no key.
        keys = [active.binding for active in screen.active_bindings.values() if active.binding.show]
        if (keys, self.app.app_focus) != self._displayed_state:
            self._displayed_state = keys, self.app.app_focus
            super().bindings_changed(screen)

    def compose(self) -> ComposeResult:
        keys: list[Any] = list(super().compose())
        bindings = self.screen.active_bindings
        app_keys = [key for key in keys if bindings[key.key].node is self.app]
        tab_keys = [key for key in keys if key not in app_keys]
        while tab_keys and sum(map(_measure_key_width, [*tab_keys, *app_keys])) >= self.app.size.width:
            tab_keys.pop()
        yield from tab_keys
        yield Static(classes="gap")
        yield from app_keys

    async def on_resize(self) -> None:
        await self.recompose()


def _measure_key_width(key: Any) -> int:
    return len(f" {key.key_display} {key.description} ")
