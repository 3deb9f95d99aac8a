"""What can go wrong in Graphviz, said with its cure."""

import os
import re
import shutil
import signal

from jpviz._format import printable, shorten

# By package manager: its install command, and its name for the Liberation fonts.
_INSTALLERS = {
    "apt-get": ("apt-get install -y", "fonts-liberation"),
    "dnf": ("dnf install -y", "liberation-sans-fonts"),
    "yum": ("yum install -y", "liberation-sans-fonts"),
    "apk": ("apk add", "font-liberation"),
    "pacman": ("pacman -S", "ttf-liberation"),
    "zypper": ("zypper install -y", "liberation-fonts"),
}


class RenderError(RuntimeError):
    """Graphviz could not make the picture."""


class RenderTimeout(RenderError, TimeoutError):
    """Graphviz was stopped at the time limit."""


class Unavailable(RenderError):
    """This Graphviz cannot start or lacks a part, so another may do better."""


class UnknownFormat(Unavailable, ValueError):
    """This Graphviz does not write the format."""


def install_line(*, graphviz: bool) -> str:
    """The command that installs fonts on this system, and Graphviz too if asked."""
    if os.name == "nt":
        return "winget install graphviz"
    for manager, (command, fonts) in _INSTALLERS.items():
        if shutil.which(manager):
            sudo = "sudo " if os.geteuid() else ""
            return f"{sudo}{command} {'graphviz ' if graphviz else ''}{fonts}"
    if graphviz and shutil.which("brew"):
        return "brew install graphviz"
    return "conda install -c conda-forge graphviz"  # It brings fonts, and needs no root.


def cannot_start(cause: str) -> Unavailable:
    cure = install_line(graphviz=True)
    return Unavailable(f"Graphviz cannot start ({cause}). To cure it, run: {cure}")


def failure(status: int, stderr: str, format: str) -> RenderError | None:
    """Read a finished run. Graphviz can report an error and still exit with 0."""
    lines = [line for line in stderr.splitlines() if line.strip() and "Fontconfig" not in line]
    errors = [index for index, line in enumerate(lines) if line.startswith("Error:")]
    said = shorten(printable(" ".join(lines[errors[0] if errors else 0 :])), 500)
    if status < 0 or status >= 0xC0000000:  # A signal, or a Windows exception.
        cause = signal.strsignal(-status) if status < 0 else hex(status)
        return RenderError(
            f"Graphviz crashed ({cause}). Drawing less (a smaller max_nodes) or another version "
            f"of Graphviz may avoid it. {said}".strip()
        )
    if "too large for" in stderr:  # It has shrunk the bitmap.
        return RenderError(f"the picture is too large for {format.upper()}: write SVG or PDF")
    if not status and not errors:
        return None
    if match := re.search(r"Format: .* not recognized\.(?:.*Use one of:(.*))?", stderr):
        known = ", ".join((match[1] or "").split()) or "none"
        return UnknownFormat(f"unknown format {format!r}: this Graphviz writes {known}")
    if match := re.search(r"(?:cannot load pygraphviz|loading shared libraries): (.*)", stderr):
        return cannot_start(printable(match[1].strip()))
    kind = Unavailable if "no layout engine support" in stderr else RenderError
    return kind(f"Graphviz failed: {said or f'exit status {status}'}")
