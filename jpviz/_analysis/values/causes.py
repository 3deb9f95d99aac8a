"""Why an operation made a NaN or Inf, going by the values that it was given."""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from jpviz._analysis.values.flow import source_of_value
from jpviz._analysis.values.growth import blow_ups
from jpviz._analysis.values.paths import FaultPath, call_sites
from jpviz._ir import Graph, Op, Path, call_stack, path_of
from jpviz._ir.primitives import CONTRACTIONS, REARRANGEMENTS, VIEWS, family
from jpviz._ir.run import Birth, Matrix, Summary
from jpviz._ir.sites import ValueKey, op_at, summary_at, value_at

Kind = Literal[
    "", "input", "masked", "literal", "constant", "bad_index", "failed_solve", "blow_up",
    "repeated_values", "rank_deficient", "barely_indefinite", "indefinite", "singular",
    "lost_epsilon", "lost_margin", "zero_epsilon", "steep_root", "steep", "zero_times_inf",
    "inf_meets_inf", "log_of_zero", "log_of_underflow",
    "zero_divisor", "at_the_edge", "rounded_out", "out_of_domain", "negative_base",
    "half_overflow", "exp_overflow", "cast_overflow", "overflow",
]  # fmt: skip

_EPSILON_IN_ROOT = re.compile(r"\bsqrt\([^()]*\+ *(\w*eps\w*)\)")
_PRODUCTS = CONTRACTIONS | family("mul reduce_prod cumprod")
_SUMS = family("add add_any sub reduce_sum cumsum psum psum_invariant")
_GROWING = _PRODUCTS | _SUMS | family("square integer_pow pow sinh cosh div")
_KEEPING_ZERO = VIEWS | REARRANGEMENTS | family("sqrt square integer_pow convert_element_type mul")
DOMAINS = {
    **dict.fromkeys(("log", "log2", "sqrt", "rsqrt"), (0.0, math.inf)),
    **dict.fromkeys(("acos", "asin", "atanh", "erf_inv"), (-1.0, 1.0)),
    "log1p": (-1.0, math.inf),
    "acosh": (1.0, math.inf),
}
_AT_THE_EDGE: dict[str, Kind] = {"log": "log_of_zero", "rsqrt": "zero_divisor"}
_EPSILONS = {"f16": 2.0**-10, "bf16": 2.0**-7, "f64": 2.0**-52, "c128": 2.0**-52}
_SMALL_NUMBER = re.compile(r"\de-\d|eps|tiny", re.IGNORECASE)
_LESS_THAN_ONE = re.compile(r"\b1(\.0*)? *- *(\d[\d.]*e-\d|\w*eps)", re.IGNORECASE)
_FARTHEST = 6
"""How many operations back an epsilon is looked for."""


class Cause(NamedTuple):
    kind: Kind
    """Empty if it is not known."""
    at: Path | None = None
    """The operation that has the evidence, if that is another."""
    matrix: Matrix | None = None


def cause_of(
    graph: Graph,
    operation: Path,
    birth: Birth,
    operands: Sequence[Summary],
    is_nan: bool,
    path: FaultPath,
    is_steep: bool,
) -> Cause:
    """The most specific cause that fits. `is_steep` says that a derivative is at its pole."""
    assert graph.run is not None
    op, sample = op_at(graph, operation), birth.sample[:-1]
    meets_inf = any(map(_is_inf, sample)) if sample else any(seen.infs for seen in operands)
    if path.mask is not None:
        return Cause("masked")
    if any(bad.place == birth.place for bad in graph.run.bad_indices):
        return Cause("bad_index")
    if cause := _of_matrix(graph, operation):
        return cause
    if is_nan and (written := _written_nan(graph, operation, op, sample)):
        return Cause(written)
    if is_steep:
        return _of_pole(graph, operation, op)
    if 0 in sample and (cause := _lost_epsilon(graph, _zero_operand(operation, op, sample))):
        return cause
    if (
        op.primitive == "log"
        and 0 in sample
        and _underflows(graph, (operation[:-1], op.operands[0]))
    ):
        return Cause("log_of_underflow")
    if meets_inf and graph.run.failed_solves:
        return Cause("failed_solve", path_of(graph.run.failed_solves[0].place))
    kind = _of_operands(graph, operation, op, sample, operands, is_nan and meets_inf)
    loops = (one.loop for one in blow_ups(graph) if operation[: len(one.loop)] == one.loop)
    if kind.endswith("overflow") and (loop := next(loops, None)):
        return Cause("blow_up", loop)
    return Cause(kind)


def _is_inf(number: float | None) -> bool:
    return number is not None and math.isinf(number)


def _epsilon(graph: Graph, key: ValueKey) -> float:
    return _EPSILONS.get(value_at(graph, key).type.dtype, 2.0**-23)


def _of_matrix(graph: Graph, operation: Path) -> Cause | None:
    """The cause, if the operation is a decomposition of a bad matrix, or part of its derivative."""
    assert graph.run is not None
    sites = call_sites(graph, operation)
    for place, matrix in graph.run.matrices.items():
        at = path_of(place)
        if not at or not (at == operation or (sites and call_sites(graph, at) == sites)):
            continue
        op = op_at(graph, at)
        if op.primitive == "cholesky" and op.operands:
            key = at[:-1], op.operands[0]
            order = (value_at(graph, key).type.size or 1) ** 0.5
            rounding = 4 * order * _epsilon(graph, key) * abs(matrix.greatest)
            kind: Kind = "barely_indefinite" if matrix.least >= -rounding else "indefinite"
            return Cause(kind, at, matrix)
        if op.primitive == "triangular_solve":
            return Cause("singular", at, matrix) if matrix.least == 0 else None
        return Cause("rank_deficient" if matrix.repeated is None else "repeated_values", at, matrix)
    return None


def _written_nan(graph: Graph, operation: Path, op: Op, sample: Sequence[float | None]) -> Kind:
    """Whether it only passes on a NaN that the program holds."""
    for operand in op.operands:
        key, maker = source_of_value(graph, (operation[:-1], operand))
        if value_at(graph, key).literal == "nan":
            return "literal"
        summary = summary_at(graph, key)
        if maker is None and summary.nans and summary.earliest is None:
            return "constant"
    return "literal" if None in sample else ""


def _zero_operand(operation: Path, op: Op, sample: Sequence[float | None]) -> ValueKey | None:
    zeros = [operand for operand, number in zip(op.operands, sample) if number == 0]
    return (operation[:-1], zeros[-1]) if zeros else None


def _underflows(graph: Graph, zero: ValueKey) -> bool:
    """Whether it is a determinant, or a product or exponential that cannot truly be 0."""
    maker = source_of_value(graph, zero)[1]
    if maker is None:
        return False
    op = op_at(graph, maker)
    operands = [summary_at(graph, (maker[:-1], operand)) for operand in op.operands]
    is_product = op.primitive in ("reduce_prod", "cumprod") and operands[0].low > 0
    is_determinant = any(frame.callee.endswith(".det") for frame in call_stack(graph, maker)[:1])
    return is_product or is_determinant or (op.primitive == "exp" and not operands[0].infs)


def _of_pole(graph: Graph, operation: Path, op: Op) -> Cause:
    makers = (source_of_value(graph, (operation[:-1], operand))[1] for operand in op.operands)
    if not any(maker and op_at(graph, maker).primitive == "sqrt" for maker in makers):
        return Cause("steep")
    return Cause("zero_epsilon" if epsilon_in_root(graph, operation) else "steep_root")


def epsilon_in_root(graph: Graph, path: Path) -> str:
    """The name of the epsilon that a library's statement adds inside a square root, if any."""
    is_librarys = any(frame.library for frame in call_stack(graph, path)[:1])
    found = _EPSILON_IN_ROOT.search(_line(graph, path)) if is_librarys else None
    return found[1] if found else ""


def _line(graph: Graph, path: Path) -> str:
    """The innermost source behind an operation."""
    frame = next(iter(call_stack(graph, path)), None)
    return graph.statement_text(frame) if frame else ""


def _lost_epsilon(graph: Graph, zero: ValueKey | None, depth: int = 0) -> Cause | None:
    """The cause, if an epsilon that guards against this zero was rounded away."""
    maker = source_of_value(graph, zero)[1] if zero and depth < _FARTHEST else None
    if maker is None:
        return None
    op = op_at(graph, maker)
    keys = [(maker[:-1], operand) for operand in op.operands]
    if op.primitive in ("add", "max") and any(_is_lost(graph, maker, key) for key in keys):
        return Cause("lost_epsilon", maker)
    if op.primitive == "min" and _LESS_THAN_ONE.search(_line(graph, maker)):
        return Cause("lost_margin", maker) if 1 in (_number(graph, key) for key in keys) else None
    if op.primitive not in _KEEPING_ZERO | {"sub", "min", "max"}:
        return None
    return next(filter(None, (_lost_epsilon(graph, key, depth + 1) for key in keys)), None)


def _is_lost(graph: Graph, operation: Path, operand: ValueKey) -> bool:
    """Whether a float16 zero was a small number in the source, which JAX rounded while tracing."""
    if value_at(graph, operand).type.dtype != "f16" or _number(graph, operand) != 0:
        return False
    return bool(_SMALL_NUMBER.search(_line(graph, operation)))


def _number(graph: Graph, key: ValueKey) -> float | None:
    """A scalar's value, if it was the same throughout the run."""
    key = source_of_value(graph, key)[0]
    value, summary = value_at(graph, key), summary_at(graph, key)
    if value.literal is not None:
        return {"0": 0, "0.0": 0, "1": 1, "1.0": 1}.get(value.literal)
    return summary.low if value.type.size == 1 and summary.low == summary.high else None


def _of_operands(
    graph: Graph,
    operation: Path,
    op: Op,
    sample: Sequence[float | None],
    operands: Sequence[Summary],
    from_inf: bool,
) -> Kind:
    name, first = op.primitive, (sample[0] or 0.0) if sample else math.nan
    if from_inf:
        return (
            "zero_times_inf" if name in _PRODUCTS else "inf_meets_inf" if name in _GROWING else ""
        )
    if name in DOMAINS and sample and operands and op.operands:
        low, high = DOMAINS[name]
        if (excess := max(low - first, first - high)) <= 0:
            return _AT_THE_EDGE.get(name, "at_the_edge")
        rounding = 64 * _epsilon(graph, (operation[:-1], op.operands[0]))
        is_close = excess <= min(rounding, 0.02) * max(operands[0].magnitude, 1)
        return "rounded_out" if is_close and excess < 0.05 else "out_of_domain"
    if (name in ("div", "rem") and sample[-1:] == (0,)) or (name.endswith("pow") and first == 0):
        return "zero_divisor"
    if name == "pow" and first < 0:
        return "negative_base"
    if name == "convert_element_type":
        return "cast_overflow"
    if name in ("exp", "exp2", "expm1"):
        return "exp_overflow"
    if name in _GROWING and (sample or name != "div"):
        is_half = any(value_at(graph, (operation[:-1], r)).type.dtype == "f16" for r in op.results)
        return "half_overflow" if is_half else "overflow"
    return ""
