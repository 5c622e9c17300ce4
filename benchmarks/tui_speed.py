"""Measures the terminal UI's time to first screen and its key latency, in a pseudo-terminal.

A key's latency ends when text that only this key can cause has been drawn.
Usage: tui_speed.py [COPIES_OF_MUTAG]
"""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time

from measure import write_mutag_copies

COLUMNS = 160
LINES = 50
FIRST_SCREEN_SECONDS = 1.0
KEY_SECONDS = 0.1
F1 = "\x1bOP"
F2 = "\x1bOQ"
F3 = "\x1bOR"
F4 = "\x1bOS"
F5 = "\x1b[15~"
F6 = "\x1b[17~"
F9 = "\x1b[20~"
CTRL_P = "\x10"
DOWN = "\x1b[B"
UP = "\x1b[A"
RIGHT = "\x1b[C"
LEFT = "\x1b[D"
PAGE_DOWN = "\x1b[6~"
CTRL_G = "\x07"
CTRL_Q = "\x11"
CTRL_R = "\x12"
BACKSPACE = "\x7f"
# Without the kitty keyboard protocol, Esc is also how other keys start, so Textual waits 100 ms for more.
ESCAPE = "\x1b[27u"
BARE_ESCAPE = "\x1b"
UNDER_HELP = "an update changes, show here"

DATA_KEYS = [
    ("to Data", F2, "Catalog"),
    ("to the graphs", CTRL_G, "ype to filter"),
    ("next graph", DOWN, "▸"),
    ("next page", PAGE_DOWN, "▸"),
    ("filter", "7", "7"),
    ("clear the filter", BACKSPACE, "ype to filter"),
    ("to the triples", "\t", "▸"),
]
OTHER_KEYS = [
    ("to SPARQL", F3, "Editor"),
    ("type", "Ω", "Ω"),
    ("help", F1, "Help: SPARQL"),
    ("close help", ESCAPE, UNDER_HELP),
    ("palette", CTRL_P, "Search actions"),
    ("close the palette", ESCAPE, UNDER_HELP),
    ("to Use", F9, "What to do"),
    ("next use", DOWN, "kgstore evaluate"),
    ("last use", UP, "kgstore embed"),
    ("to Run", F4, "Techniques"),
]
RESULT_KEYS = [
    ("to Results", F5, "Quality"),
    ("next technique", DOWN, "▸"),
    ("next experiment", RIGHT, "▸"),
    ("last technique", UP, "▸"),
    ("last experiment", LEFT, "▸"),
]


class Terminal:
    def __init__(self, directory, *arguments):
        self.fd, child_fd = pty.openpty()
        fcntl.ioctl(child_fd, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "kgstore", "tui", *map(str, arguments)],
            stdin=child_fd,
            stdout=child_fd,
            stderr=child_fd,
            cwd=directory,
            env=os.environ | {"TERM": "xterm-256color", "XDG_STATE_HOME": f"{directory}/state"},
        )
        os.close(child_fd)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.write(self.fd, CTRL_Q.encode())
        try:
            self.discard_output(10)
        except OSError:  # the app has closed its end
            self.process.wait()
        self.process.kill()
        os.close(self.fd)

    def wait_for(self, text, timeout=600):
        output = b""
        deadline = time.perf_counter() + timeout
        while text.encode() not in output:
            if not select.select([self.fd], [], [], max(deadline - time.perf_counter(), 0))[0]:
                sys.exit(f"{text!r} was never drawn.")
            try:
                output = output[-4000:] + os.read(self.fd, 1 << 16)
            except OSError:
                sys.exit(f"The app ended with:\n{output.decode(errors='replace')}")
        return time.perf_counter()

    def discard_output(self, seconds):
        deadline = time.perf_counter() + seconds
        while select.select([self.fd], [], [], max(deadline - time.perf_counter(), 0))[0]:
            os.read(self.fd, 1 << 16)

    def press(self, key, expected_text, timeout=10):
        self.discard_output(0.25)
        start = time.perf_counter()
        os.write(self.fd, key.encode())
        return self.wait_for(expected_text, timeout) - start


def time_first_screen(directory, expected_text, *arguments):
    with Terminal(directory, *arguments) as terminal:
        return terminal.wait_for(expected_text) - terminal.started


def report_keys(situation, terminal, keys, rounds=3):
    times = sorted((terminal.press(key, expected_text), name) for name, key, expected_text in keys * rounds)
    slowest, name = times[-1]
    print(
        f"{len(times)} keys {situation}: median {statistics.median(t for t, _ in times) * 1000:.0f} ms, "
        f"slowest {slowest * 1000:.0f} ms ({name}) {format_verdict(slowest, KEY_SECONDS)}",
        flush=True,
    )


def format_verdict(seconds, target):
    return f"(target {target * 1000:.0f} ms: {'met' if seconds <= target else 'MISSED'})"


def main(copy_count=35):
    source = [write_mutag_copies(copy_count).resolve(), "--class", "Compound"]
    with tempfile.TemporaryDirectory() as directory:
        for situation, arguments in (
            ("no source", ["Try the demo"]),
            ("a large source", ["Catalog", *source]),
        ):
            seconds = statistics.median(time_first_screen(directory, *arguments) for _ in range(3))
            verdict = format_verdict(seconds, FIRST_SCREEN_SECONDS)
            print(f"First screen with {situation}: {seconds * 1000:.0f} ms {verdict}")

        with Terminal(directory, *source) as terminal:
            terminal.wait_for("Catalog")
            report_keys("while the source opens", terminal, [*OTHER_KEYS, DATA_KEYS[0]], rounds=1)
            terminal.press(F3, "Editor")
            terminal.press(F2, "In use", timeout=600)
            terminal.press(F3, "Editor")
            report_keys("with a bare Esc", terminal, [OTHER_KEYS[2], ("Esc", BARE_ESCAPE, UNDER_HELP)])
            report_keys(f"with {340 * copy_count:,} graphs open", terminal, [*DATA_KEYS, *OTHER_KEYS])
            terminal.press(CTRL_R, "unfinished", timeout=600)
            report_keys("during a run on them", terminal, [*DATA_KEYS, *OTHER_KEYS, *RESULT_KEYS])
            terminal.press(F3, "Editor")
            terminal.press(F5, "unfinished")  # the run must have outlasted the keys
            terminal.press(F6, "Nearest")
            report_keys("during that run and a search", terminal, [*DATA_KEYS, *OTHER_KEYS], rounds=1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
