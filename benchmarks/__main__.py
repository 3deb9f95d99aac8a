"""`python -m benchmarks [area ...]`: print a Markdown table, and fail on a missed target."""

import importlib
import sys

AREAS = ("drawing", "peers", "findings", "viewer", "values", "diff", "watch", "profiling")


def main(areas: list[str]) -> int:
    missed = 0
    print("| Measure | jpviz | Beside | Ratio | Target |\n|---|---|---|---|---|")
    for area in areas or AREAS:
        for result in importlib.import_module(f"benchmarks.{area}").measure():
            missed += not result.holds
            target = "" if result.target is None else f"≤ {result.target:g}"
            cells = (
                result.name + (f" ({result.remark})" if result.remark else ""),
                f"{result.ours:.3g} {result.unit}",
                f"{result.baseline:.3g} {result.unit}",
                f"{result.ours / result.baseline:.3g}",
                target + ("" if result.holds else " **missed**"),
            )
            print(f"| {' | '.join(cells)} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
