"""The `jpviz timing` command."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from rich.console import Console
from rich.table import Table

from jpviz._format import printable
from jpviz.timing._labels import PLACEHOLDERS, line_labels
from jpviz.timing._plot import METRICS, SCALES, plot_scaling
from jpviz.timing._row import SIZES, TIMES
from jpviz.timing._scaling import STRATEGIES, Point, grouped, line_of, scaling_points
from jpviz.timing._tables import concatenate_csvs, probe_csv_metadata

_PROG = "jpviz timing"
_NEVER_WRAPPED = 10_000


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, printable(f"{self.prog}: {message} (see --help)") + "\n")


def main(argv: Sequence[str]) -> int:
    """Run the command and return its exit status: 1 for bad input, 2 for bad usage."""
    try:
        options = vars(_parser().parse_args(argv))
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        options.pop("run")(**options)
    except (ValueError, OSError, ImportError) as error:
        print(printable(f"{_PROG}: {error}"), file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog=_PROG, description="Plot, list and merge timing CSVs.")
    commands = parser.add_subparsers(required=True, title="commands")

    def command(name: str, run: Any, summary: str) -> argparse.ArgumentParser:
        # Options that are not given are left out, so the Python functions own the defaults.
        added = commands.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        added.set_defaults(run=run)
        return added

    plot = command("plot", _plot, "draw strong or weak scaling")
    probe = command("probe", _probe, "list the functions, sizes and device counts in CSVs")
    for reader in (plot, probe):
        _list_option(reader, "-f", "--csv_files", "csv_files", "FILE", "timing CSVs", required=True)
    _add_selection(plot)
    _add_looks(plot.add_argument_group("looks"))
    concat = command("concat", _concat, "merge the same-named CSVs under each INPUT/<group>/")
    concat.add_argument("root_dir", metavar="INPUT")
    concat.add_argument("output_dir", metavar="OUTPUT")
    command("label_help", _label_help, "list the placeholders of --label_text")
    return parser


def _list_option(
    group: Any, short: str, long: str, dest: str, metavar: str, summary: str, **more: Any
) -> None:
    group.add_argument(
        short, long, dest=dest, metavar=metavar, help=summary, nargs="+", action="extend", **more
    )


def _add_selection(plot: argparse.ArgumentParser) -> None:
    plot.add_argument(
        "-sc",
        "--scaling",
        help="Strong (default) or Weak; data: strong, or weak with -d local_...; "
        "GPUs or WeakFixed: against size",
    )
    columns = plot.add_mutually_exclusive_group()
    times = f"{', '.join(TIMES)} (default: mean_time)"
    _list_option(columns, "-pt", "--plot_times", "columns", "COLUMN", times)
    _list_option(columns, "-pm", "--plot_memory", "columns", "COLUMN", ", ".join(SIZES))
    plot.add_argument("--table", action="store_true", help="print the figures")
    filters = plot.add_argument_group("filters (each defaults to all)")
    _list_option(filters, "-g", "--gpus", "devices", "N", "device counts", type=int)
    for option in (
        ("-d", "--data_size", "sizes", "SIZE", "such as 128, global_64x64x32 or local_4096"),
        ("-fn", "--function_name", "functions", "NAME", "functions"),
        ("-pr", "--precision", "precisions", "NAME", "precisions"),
        ("-b", "--backends", "backends", "NAME", "backends"),
        ("-fd", "--filter_pdims", "pdims", "PXxPY", "decompositions, such as 2x4"),
    ):
        _list_option(filters, *option)
    strategies = f"{', '.join(STRATEGIES)} (default: plot_fastest)"
    _list_option(plot, "-ps", "--pdim_strategy", "pdims_strategy", "NAME", strategies)


def _add_looks(looks: Any) -> None:
    add = looks.add_argument
    add("-o", "--output", metavar="FILE", help="a .png, .svg or .pdf file (default: a window)")
    add("--metrics", nargs="+", choices=METRICS, help="default: value, the time or memory")
    add("--ideal_line", "--weak_ideal_line", action="store_true", help="the default")
    add("--no_ideal_line", dest="ideal_line", action="store_false", help="leave it out")
    add("-tl", "--title", metavar="TEXT")
    add("-xl", "--xlabel", metavar="TEXT")
    add("-l", "--label_text", metavar="TEXT", help="the legend's template; see label_help")
    add("-xs", "--xscale", choices=SCALES, help="default: log2")
    add("-mu", "--memory_units", metavar="UNIT", help="B, KB, MB, GB or TB, in powers of 1024")
    add("-fs", "--figure_size", nargs=2, type=float, metavar=("WIDTH", "HEIGHT"), help="inches")
    add("-pd", "--print_decompositions", action="store_true", help="mark each point's PXxPY")
    add(
        "--disable_cube_notation", dest="cube_notation", action="store_false", help="no cubed sizes"
    )
    add("-db", "--dark_bg", action="store_true", help="a dark background")


def _plot(table: bool = False, **options: Any) -> None:
    if table:
        taken = {"csv_files", "scaling", *(scaling_points.__kwdefaults__ or ())}
        points = scaling_points(**{name: options[name] for name in taken & options.keys()})
        _print_table(points, options.get("label_text"))
        if "output" not in options:
            return
    figure = plot_scaling(**options)
    if "output" not in options:
        from matplotlib import pyplot

        if figure.canvas.required_interactive_framework is None:
            pyplot.close(figure)
            raise OSError("there is no display to show the plot on; save it with -o FILE")
        pyplot.show()


def _print_table(points: list[Point], template: str | None) -> None:
    lines = grouped(points, line_of)
    unit, decimals = ("ms", 4) if points[0].column in TIMES else ("bytes", 0)
    table = Table("panel", "line", box=None, pad_edge=False)
    for heading in ("devices", "size", unit, "ideal", "speed-up", "efficiency"):
        table.add_column(heading, justify="right")
    for line, label in zip(lines, line_labels(lines, template)):
        for point in line:
            table.add_row(
                point.panel,
                label,
                str(point.row.devices),
                f"{point.row.x}x{point.row.y}x{point.row.z}",
                f"{point.value:.{decimals}f}",
                f"{point.ideal:.{decimals}f}",
                "-" if point.speedup is None else f"{point.speedup:.2f}",
                "-" if point.efficiency is None else f"{point.efficiency:.1%}",
            )
    Console(markup=False, emoji=False, highlight=False, width=_NEVER_WRAPPED).print(table)


def _probe(csv_files: list[str]) -> None:
    print(probe_csv_metadata(csv_files))


def _concat(root_dir: str, output_dir: str) -> None:
    for path in concatenate_csvs(root_dir, output_dir):
        print(printable(f"wrote {path}"))


def _label_help() -> None:
    for field, names in PLACEHOLDERS.items():
        print(f"{field:15}" + "  ".join(f"%{name}%" for name in names))
