"""Timing calls and reporting them."""

import dataclasses
import itertools
import numbers
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from jpviz._files import write_whole
from jpviz._format import printable
from jpviz.timing._read import FilePath, Layout
from jpviz.timing._report import Code, cause, npz_bytes, report_stem, write_markdown
from jpviz.timing._row import SIZES, Row
from jpviz.timing._write import append_row, row_line

Output = TypeVar("Output")


class Timer:
    """Times calls of a function and reports them to a CSV and a Markdown file.

    Args:
        save_jaxpr: Keep the jaxpr's text. By default it follows `compile_info`.
        compile_info: Keep XLA's memory figures and the lowered and compiled text.
        jax_fn: False for a function that does not use JAX, which is then never imported.
        active: False makes the timer call the function and do nothing else.
        devices: Count only the processes that own these devices.
        static_argnums: The static arguments of a function that is not jitted.

    Attributes:
        jit_time: Milliseconds of the `chrono_jit` call, or None.
        times: Milliseconds of each `chrono_fun` call.
        profiling_data: Bytes per device, by CSV column, or None.
    """

    def __init__(
        self,
        save_jaxpr: bool | None = None,
        compile_info: bool = True,
        jax_fn: bool = True,
        active: bool = True,
        devices: Sequence[Any] | None = None,
        static_argnums: int | Sequence[int] = (),
    ) -> None:
        self._save_jaxpr = compile_info if save_jaxpr is None else save_jaxpr
        self._compile_info = compile_info
        self._jax_fn = jax_fn
        self._active = active
        self._devices = devices
        self._static_argnums = static_argnums
        self._reset()

    def _reset(self) -> None:
        self.jit_time: float | None = None
        self.times: list[float] = []
        self.profiling_data: dict[str, int | None] = dict.fromkeys(SIZES)
        self._code = Code()

    @property
    def compiled_code(self) -> dict[str, str]:
        """The texts that were kept, under `JAXPR`, `LOWERED` and `COMPILED`."""
        return self._code.texts

    def chrono_jit(self, fun: Callable[..., Output], /, *args: Any, **kwargs: Any) -> Output:
        """Time the first call, which compiles, then collect the code and its memory figures."""
        kwargs.pop("ndarray_arg", None)  # It once chose the output to wait for; we wait for all.
        if not self._active:
            return fun(*args, **kwargs)
        output, self.jit_time = self._timed(fun, args, kwargs)
        if self._jax_fn and (self._compile_info or self._save_jaxpr):
            self._inspect(fun, args, kwargs)
        return output

    def chrono_fun(self, fun: Callable[..., Output], /, *args: Any, **kwargs: Any) -> Output:
        """Time one call, until its results are ready, and return them."""
        kwargs.pop("ndarray_arg", None)
        if not self._active:
            return fun(*args, **kwargs)
        output, milliseconds = self._timed(fun, args, kwargs)
        self.times.append(milliseconds)
        return output

    def _timed(self, fun: Callable[..., Output], args: Any, kwargs: Any) -> tuple[Output, float]:
        if not callable(fun):
            raise TypeError(f"pass the function and then its arguments, not a {type(fun).__name__}")
        if self._jax_fn:
            from jpviz.timing import _runtime

            _runtime.wait_for_inputs((args, kwargs))
        start = time.perf_counter()
        output = fun(*args, **kwargs)
        if self._jax_fn:
            _runtime.wait_for_output(output)
        return output, (time.perf_counter() - start) * 1000

    def _inspect(self, fun: Callable[..., Any], args: Any, kwargs: Any) -> None:
        """Collect the code and memory figures, after the timed call so as to warm no cache."""
        from jpviz.timing import _runtime

        code = self._code = Code()
        self.profiling_data = dict.fromkeys(SIZES)
        try:
            traced = _runtime.trace(fun, args, kwargs, self._static_argnums)
            code.jaxpr = traced.jaxpr
            if self._save_jaxpr:
                code.texts["JAXPR"] = str(code.jaxpr)
            if self._compile_info:
                lowered = traced.lower()
                code.texts["LOWERED"] = lowered.as_text()
                compiled = lowered.compile()
                self.profiling_data.update(_runtime.memory(compiled))
                code.texts["COMPILED"] = compiled.as_text() or ""
        except Exception as error:  # The call itself worked, and its time is worth keeping.
            code.failure = f"The function ran, but jax.jit cannot compile it. {cause(error)}"
            print(printable(f"jpviz: no code or memory figures. {code.failure}"), file=sys.stderr)

    def report(
        self,
        csv_filename: FilePath,
        function: str,
        x: int,
        y: int | None = None,
        z: int | None = None,
        precision: Any = "float32",
        px: int = 1,
        py: int = 1,
        backend: str = "NCCL",
        nodes: int = 1,
        md_filename: FilePath | None = None,
        npz_data: Mapping[str, Any] | None = None,
        extra_info: Mapping[str, Any] | None = None,
    ) -> None:
        """Append a row to the CSV, write the Markdown report and `npz_data`, and start afresh.

        `x`, `y` and `z` give the problem's size (`y` and `z` default to `x`), and `px` by `py`
        devices share it. Under jax.distributed every process must call this, and one writes.
        """
        if not self._active:
            return
        row = Row(
            function=_label(function),
            precision=_label(precision if isinstance(precision, str) else np.dtype(precision)),
            backend=_label(backend),
            **_counts(x=x, y=x if y is None else y, z=x if z is None else z),
            **_counts(px=px, py=py, nodes=nodes),
        )
        if not (row.function and row.precision):
            raise ValueError("function and precision must not be empty")
        extra_info, arrays = dict(extra_info or {}), dict(npz_data or {})
        measured, is_writer = {0: (self.jit_time, self.times)}, True
        if self._jax_fn:
            from jpviz.timing import _runtime

            processes = _runtime.Processes(self._devices)
            measured, is_writer = processes.gather(measured[0]), processes.is_writer
            arrays = _runtime.whole_arrays(arrays)
        if not is_writer:
            self._reset()
            return

        jit_time = _mean(first for first, _ in measured.values())
        each = {f"Process {index}": times for index, (_, times) in measured.items()}
        runs: list[Any] = [_mean(run) for run in itertools.zip_longest(*each.values())]
        if jit_time is None and not runs:
            print(f"No profiling data to report for {row.function}")
            return
        row = dataclasses.replace(row, **_figures(jit_time, runs, self.profiling_data))
        columns = {"Time": runs} if len(each) == 1 else {"Mean": runs, **each}
        archive = npz_bytes(arrays) if arrays else None
        stem = report_stem(Path(csv_filename), row)
        markdown = Path(md_filename or f"{stem}.md")
        if markdown.resolve() == Path(csv_filename).resolve():
            raise ValueError(f"md_filename would overwrite the CSV, {markdown}")

        _save_row(Path(csv_filename), row)
        code = self._code
        self._reset()  # The row is safe; should a later file fail, a retry must not repeat it.
        if archive:
            stem.parent.mkdir(exist_ok=True)
            write_whole(f"{stem}.npz", archive)
        markdown.parent.mkdir(parents=True, exist_ok=True)
        write_markdown(markdown, row, extra_info, columns, code)


def _save_row(path: Path, row: Row) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        append_row(path, row)
    except (OSError, ValueError) as error:
        # This may be the end of a long job, and its log the only place left for the result.
        kind = type(error) if isinstance(error, OSError) else ValueError
        reason, line = getattr(error, "strerror", None) or error, row_line(row, Layout()).strip()
        raise kind(f"cannot append to {path}: {reason}. The row is: {line}") from None


def _label(value: object) -> str:
    return printable(str(value)).strip()


def _counts(**values: Any) -> dict[str, Any]:
    for name, value in values.items():
        number = value.item() if getattr(value, "shape", None) == () else value
        if not isinstance(number, numbers.Real) or number < 1 or number % 1 != 0:
            raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")
    return {name: int(value) for name, value in values.items()}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def _figures(
    jit_time: float | None, runs: Sequence[float], sizes: Mapping[str, Any]
) -> dict[str, Any]:
    figures = {"jit_time": jit_time}
    if runs:
        figures.update(min_time=min(runs), max_time=max(runs), last_time=runs[-1])
        figures.update(mean_time=statistics.fmean(runs), std_time=statistics.pstdev(runs))
    times = {name: round(value, 4) for name, value in figures.items() if value is not None}
    return {**times, **sizes}
