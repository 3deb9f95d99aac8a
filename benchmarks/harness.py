"""What the benchmarks share: a result is a ratio of two figures measured side by side."""

import json
import os
import signal
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent


class Result(NamedTuple):
    name: str
    ours: float
    baseline: float
    target: float | None
    """The most that ours / baseline may be; None for a figure that is only reported."""
    unit: str = "s"
    remark: str = ""

    @property
    def holds(self) -> bool:
        return self.target is None or self.ours <= self.target * self.baseline


def in_fresh_process(code: str, python: str | Path = sys.executable, limit: float = 900) -> Any:
    """Run `code` with cold caches; return the JSON value that it prints last."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT)} if python == sys.executable else None
    with subprocess.Popen(
        [str(python), "-c", code],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=environment,
        cwd=ROOT / "benchmarks",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=limit)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            os.killpg(process.pid, signal.SIGKILL)  # With any Graphviz that it started.
            raise
    if process.returncode:
        raise RuntimeError(errors[-2000:])
    return json.loads(output.splitlines()[-1])


def in_turn(codes: dict[str, str], rounds: int) -> dict[str, list[Any]]:
    """Run each code once a round, alone and in a fresh process.

    Every other round goes in reverse, so that a drift of the machine's speed touches all alike.
    """
    results: dict[str, list[Any]] = {name: [] for name in codes}
    for number in range(rounds):
        for name in reversed(codes) if number % 2 else codes:
            results[name].append(in_fresh_process(codes[name]))
    return results


def medians(codes: dict[str, str], rounds: int) -> dict[str, float]:
    """For codes that each print one number."""
    return {name: statistics.median(runs) for name, runs in in_turn(codes, rounds).items()}
