"""Runs the demo, and writes what it printed as an animated SVG with no script and nothing to load.

Usage: record_demo.py BERM OUTPUT

The text is the demo's own. The pauses are added, since the real run is too quick to read.
"""

import errno
import os
import pty
import re
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLUMNS, CHARACTER_WIDTH, LINE_HEIGHT, MARGIN = 110, 7.9, 18, 18
STYLE_CODE = re.compile(r"\x1b\[(\d+)m")
CLASSES = {"0": "", "1": "bold", "2": "dim", "31": "red", "32": "green"}
STYLESHEET = (
    "text{font:13px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#e6edf3;white-space:pre}"
    ".bold{font-weight:bold}.dim{fill:#9da7b3}.red{fill:#ff7b72}.green{fill:#56d364}"
    "@media(prefers-reduced-motion:reduce){g{animation:none!important}}"
)
# Seconds.
AFTER_BOLD_LINE, AFTER_OTHER_LINE, AFTER_SCREEN = 1.2, 0.25, 4.0
# The screen that shows where animation is off: the hostile script, contained.
STILL_SCREEN = 1


@dataclass
class Line:
    text: str
    classes: list[str]  # one for each character

    def is_bold(self) -> bool:
        return "bold" in self.classes

    def is_heading(self) -> bool:
        return self.classes[:1] == ["bold"]


def read_until_closed(terminal: int) -> bytes:
    printed = b""
    try:
        while chunk := os.read(terminal, 65536):
            printed += chunk
    except OSError as error:
        if error.errno != errno.EIO:
            raise
    return printed


def run_demo(program: Path) -> str:
    """Gives the demo a terminal, so that it prints its colours. Returns its output, free of this machine's paths."""
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        scratch = os.path.realpath(folder)
        ours, theirs = pty.openpty()
        environment = os.environ | {"TMPDIR": scratch, "TERM": "xterm", "NO_COLOR": ""}
        with subprocess.Popen([ROOT / "demo/run", program], stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=environment) as demo:
            os.close(theirs)
            printed = read_until_closed(ours).decode(errors="replace").replace("\r\n", "\n")
        os.close(ours)
    if demo.returncode != 0:
        sys.exit(f"{printed}\nThe demo failed, so nothing was recorded.")
    printed = re.sub(rf"{re.escape(scratch)}/berm-demo-\w+/data", "~/.local/share/berm", printed)
    for path in (scratch, f"{ROOT}/", str(program)):
        if path in printed:
            sys.exit(f"The demo printed the path {path}, so nothing was recorded.")
    return printed


def parse_line(printed: str) -> Line:
    line = Line("", [])
    pieces = ["0", *STYLE_CODE.split(printed.expandtabs())]
    for code, piece in zip(pieces[::2], pieces[1::2]):
        # XML cannot hold control characters, even escaped.
        shown = "".join(filter(str.isprintable, piece))
        line.text += shown
        line.classes += [CLASSES.get(code, "")] * len(shown)
    return line


def wrap(line: Line) -> list[Line]:
    if len(line.text) <= COLUMNS:
        return [line]
    rows, start, indent = [], 0, 0
    for part in textwrap.wrap(line.text, COLUMNS - 4, drop_whitespace=False, break_on_hyphens=False):
        rows.append(Line(" " * indent + part, [""] * indent + line.classes[start:start + len(part)]))
        start, indent = start + len(part), 4
    return rows


def split_into_screens(printed: str) -> list[list[Line]]:
    """Each of the demo's headings starts a screen. The lines before the first heading share its screen."""
    screens: list[list[Line]] = [[]]
    for line in map(parse_line, printed.splitlines()):
        if line.is_heading() and any(earlier.is_heading() for earlier in screens[-1]):
            screens.append([])
        screens[-1] += wrap(line)
    return screens


def text_element(line: Line, row: int) -> str:
    spans, start = [], 0
    for end in range(1, len(line.text) + 1):
        if end == len(line.text) or line.classes[end] != line.classes[start]:
            text = escape(line.text[start:end])
            spans.append(f'<tspan class="{line.classes[start]}">{text}</tspan>' if line.classes[start] else text)
            start = end
    return f'<text x="{MARGIN}" y="{MARGIN + 13 + row * LINE_HEIGHT}" xml:space="preserve">{"".join(spans)}</text>'


def pause_after(line: Line) -> float:
    return AFTER_BOLD_LINE if line.is_bold() else AFTER_OTHER_LINE


def duration(screen: list[Line]) -> float:
    return sum(map(pause_after, screen)) + AFTER_SCREEN


def animation(screens: list[list[Line]]) -> str:
    total, now = sum(map(duration, screens)), 0.0
    keyframes: list[str] = []
    groups: list[str] = []
    for number, screen in enumerate(screens):
        end = now + duration(screen)
        for row, line in enumerate(screen):
            if line.text.strip():
                name = f"k{len(keyframes)}"
                keyframes.append(f"@keyframes {name}{{0%{{opacity:0}}{now / total:.2%}{{opacity:1}}{end / total:.2%}{{opacity:0}}}}")
                groups.append(f'<g opacity="{int(number == STILL_SCREEN)}" style="animation-name:{name}">{text_element(line, row)}</g>')
            now += pause_after(line)
        now = end
    width = round(2 * MARGIN + COLUMNS * CHARACTER_WIDTH)
    height = 2 * MARGIN + max(map(len, screens)) * LINE_HEIGHT
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">',
        "<title>A recording of berm's demo</title>",
        f"<style>{STYLESHEET}g{{animation:{total:.1f}s step-end infinite}}",
        *keyframes,
        "</style>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#161b22"/>',
        *groups,
        "</svg>\n",
    ])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    Path(sys.argv[2]).write_text(animation(split_into_screens(run_demo(Path(sys.argv[1]).resolve()))), encoding="utf-8")
