"""A tally as an overlay: amounts, notes, tables and the answer in one line."""

from collections import Counter
from collections.abc import Iterator

from jpviz._analysis.cost.tally import Cost, Tally, copies_of
from jpviz._analysis.liveness import Needs, Routes, running_regions
from jpviz._format import counted, quantity
from jpviz._ir import Graph, Note, Op, Overlay, Path, Row, Table, primitives
from jpviz._ir.places import place_of, shared_place, source_of

_MOST_ROWS = 20
_DROPPED = "Nothing uses its result, so compilation drops it and it is not counted."


def described(
    graph: Graph, blank: Overlay, uses: list[Needs], whole: Tally, each: Tally | None
) -> Overlay:
    """`each` is the tally for one device, if there are several."""
    copies = _copies(graph, whole)
    amounts: dict[str, float | None] = {}
    partial = []
    notes = {}
    forms: set[str] = set()
    for body, costs in whole.ops.items():
        for at, op in enumerate(graph.bodies[body].ops):
            place, cost = shared_place(body, at), costs.get(at)
            if cost is None:
                is_dear = op.regions or op.primitive in primitives.CONTRACTIONS
                notes[place] = Note(_DROPPED, "not needed" if is_dear else "")
            elif any(cost):
                forms.add(op.form)
                amounts[place] = cost.amount * copies[body] or None
                if all(cost):
                    partial.append(place)
                share = each.ops[body][at].amount if each else 0
                if (note := _note(op, cost, share, blank.unit)) is not None:
                    notes[place] = note
    places = _Places(graph, uses, whole, blank.unit)
    return blank._replace(
        summary=_summary(whole.total, each, forms, blank.unit),
        amounts=amounts,
        partial=tuple(partial),
        notes=notes,
        tables=tuple(table for table in places.tables() if table.rows),
    )


def _copies(graph: Graph, tally: Tally) -> dict[int, int]:
    """Views multiply a body's amounts by the scans round it, but not by devices or grid points."""
    copies = {len(graph.bodies) - 1: 1}
    for body in reversed(tally.ops):
        for at in tally.ops[body]:
            op = graph.bodies[body].ops[at]
            for _, region in running_regions(op) if op.regions else ():
                count = copies[body] * (copies_of(op) or 1)
                copies[region.body] = min(count, copies.get(region.body, count))
    return copies


def _note(op: Op, cost: Cost, share: int, unit: str) -> Note | None:
    lines = []
    if not cost.amount:
        lines.append("Its cost is not known, and is left out of every total.")
    if op.form == "while":
        lines.append("Counted for one iteration: their number is known only when it runs.")
    elif op.form == "cond":
        lines.append("Counted as its dearest branch.")
    if share:
        lines.append(f"{quantity(share, unit)} on each device, each time it runs.")
    badge = {"while": "per iteration", "cond": "dearest branch"}.get(op.form, "")
    return Note("\n".join(lines), badge) if lines else None


def _summary(total: Cost, each: Tally | None, forms: set[str], unit: str) -> str:
    parts = ["at least " * bool(total.unknown) + quantity(total.amount, unit)]
    if each is not None:
        parts[0] += f" in all, {quantity(each.total.amount, unit)} per device"
    if unit == "B":
        parts.append("before fusion")
    if "while" in forms:
        parts.append("each while loop counted for one iteration")
    if "cond" in forms:
        parts.append("each cond as its dearest branch")
    if total.unknown:
        parts.append(f"without {counted(total.unknown, 'operation')} of unknown cost")
    return ", ".join(parts)


class _Places:
    """Where the cost lies, over the whole run."""

    def __init__(self, graph: Graph, uses: list[Needs], tally: Tally, unit: str) -> None:
        self._graph, self._tally, self._unit = graph, tally, unit
        self._routes = Routes(uses)

    def tables(self) -> list[Table]:
        lines: Counter[str] = Counter()
        kinds: Counter[str] = Counter()
        examples: dict[str, Path] = {}
        for amount, path, _ in self._sites(into_jax=False):
            line = source_of(self._graph, path) or "(no source)"
            lines[line] += amount
            examples.setdefault(line, path)
        for amount, path, op in self._sites(into_jax=True):
            kinds[op.primitive] += amount
            examples.setdefault(op.primitive, path)

        unknown = {row.cells: row for row in self._unknown()}

        def rows(amounts: Counter[str]) -> tuple[Row, ...]:
            total, unit = self._tally.total.amount, self._unit
            return tuple(
                Row(
                    (name, quantity(amount, unit), f"{amount / total:.1%}"),
                    place_of(examples[name]),
                )
                for name, amount in amounts.most_common(_MOST_ROWS)
            )

        return [
            Table("By source line", ("Line", "Amount", "Share"), rows(lines)),
            Table("By primitive", ("Primitive", "Amount", "Share"), rows(kinds)),
            Table("Of unknown cost", ("Primitive", "Line"), tuple(unknown.values())[:_MOST_ROWS]),
        ]

    def _sites(self, into_jax: bool) -> list[tuple[int, Path, Op]]:
        """The cost of each primitive at each call stack, with one operation that has it.

        The body of a function of JAX's own is shared by many lines, so it can be left closed.
        """
        bodies, tally = self._graph.bodies, self._tally
        runs = Counter({len(bodies) - 1: 1})
        amounts: Counter[tuple[int, int]] = Counter()
        for body in reversed(tally.ops):
            first: dict[tuple[str, int | None], int] = {}
            for at, cost in tally.ops[body].items() if runs[body] else ():
                if not cost.amount:
                    continue
                op = bodies[body].ops[at]
                inside = tally.counted(op) if op.regions else []
                if any(into_jax or bodies[inner].origin != "jax" for inner in inside):
                    for inner in inside:
                        runs[inner] += runs[body] * (tally.runs_of(op) or 0)
                else:
                    example = first.setdefault((op.primitive, op.frame), at)
                    amounts[body, example] += runs[body] * cost.amount
        return [
            (amount, self._routes.path(body, at), bodies[body].ops[at])
            for (body, at), amount in amounts.most_common()
        ]

    def _unknown(self) -> Iterator[Row]:
        for body, costs in self._tally.ops.items():
            for at, cost in costs.items():
                op = self._graph.bodies[body].ops[at]
                if cost.unknown and (op.form in ("", "opaque") or self._tally.runs_of(op) is None):
                    path = self._routes.path(body, at)
                    yield Row((op.primitive, source_of(self._graph, path)), place_of(path))
