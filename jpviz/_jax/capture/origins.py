"""Matching the variables of a transformed or replayed jaxpr to those that the user's code made.

`grad`, `vmap` and `eval_jaxpr` make new equations and variables, but keep each traceback.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jpviz._jax import compat, rules
from jpviz._jax.capture.calls import Trace
from jpviz._jax.capture.stacks import Stack, context_of

_CHAIN_RULE = frozenset({"mul", "div", "add_any"})
_ADJUSTMENTS = frozenset({"broadcast_in_dim", "transpose", "convert_element_type", "pvary"})
"""What `vmap` puts before an operation."""


class Origins(dict[int, Any]):
    """The original variable, by the id of its copy."""

    def __init__(self, made_at: Sequence[tuple[Any, Any]]) -> None:
        self._made_at = made_at
        self._equations: dict[Trace, dict[int, list[Any]]] = {}

    def match(
        self,
        jaxpr: Any,
        stacks: Sequence[Stack],
        wirings: Mapping[int, rules.Wiring],
        transposed: bool,
    ) -> None:
        """Match a jaxpr's variables, after those inside it. `transposed` is its owner's phase."""
        self._match_dropped(jaxpr)
        if all(_is_own(trace, jaxpr) for trace in {stack.site.call.trace for stack in stacks}):
            return
        tangents: set[int] = set()
        unmatched: list[Any] = []
        adjusted: dict[int, Any] = {}
        site = None
        for index, (eqn, stack) in enumerate(zip(jaxpr.eqns, stacks)):
            trace = stack.site.call.trace
            if trace is None or _is_own(trace, jaxpr):
                continue
            originals = self._originals(trace).get(id(stack.site.traceback), ())
            if not originals:
                continue
            if stack.site is not site:
                site, unmatched, adjusted = stack.site, list(originals), {}
            form, subs = wirings.get(index, ("", []))
            if not subs and any(id(operand) in tangents for operand in eqn.invars):
                tangents.update(map(id, eqn.outvars))
                continue
            backward = stack.is_backward(transposed)
            at = next((n for n, o in enumerate(unmatched) if _is_copy(eqn, o, backward)), None)
            if at is not None:
                self._pair(eqn, unmatched.pop(at), form, subs, adjusted)
            elif eqn.primitive.name in _ADJUSTMENTS and len(eqn.invars) == 1:
                adjusted[id(eqn.outvars[0])] = adjusted.get(id(eqn.invars[0]), eqn.invars[0])
            elif eqn.primitive.name in _CHAIN_RULE and not any(map(rules.has_body, originals)):
                tangents.add(id(eqn.outvars[0]))

    def _match_dropped(self, jaxpr: Any) -> None:
        """Match the new variables that an older JAX puts in place of those that nothing reads."""
        dropped = [
            eqn
            for eqn in jaxpr.eqns
            if len(eqn.outvars) == 1 and type(eqn.outvars[0]).__name__ == compat.DROPPED_VARIABLE
        ]
        if not dropped:
            return
        taken = {id(variable) for eqn in jaxpr.eqns for variable in eqn.outvars}
        for eqn in dropped:
            variable, seen = eqn.outvars[0], self._seen.get(id(eqn.source_info.traceback), ())
            first = next((v for v in seen if id(v) not in taken and v.aval == variable.aval), None)
            if first is not None:
                self[id(variable)] = first
                taken.add(id(first))

    @functools.cached_property
    def _seen(self) -> dict[int, list[Any]]:
        """The variables that the recorder saw, by the id of their traceback."""
        seen: dict[int, list[Any]] = {}
        for variable, traceback in self._made_at:
            if variable is not None:
                seen.setdefault(id(traceback), []).append(variable)
        return seen

    def is_primal(self, eqn: Any, stack: Stack, jaxpr: Any, transposed: bool) -> bool:
        """Whether the user's code made this equation or its original, and no derivative did."""
        trace = stack.site.call.trace
        if stack.is_backward(transposed) or not eqn.outvars:
            return False
        if trace is None or trace.jaxpr is None:
            return not stack.context.phase
        return trace.jaxpr.eqns is jaxpr.eqns or id(eqn.outvars[0]) in self

    def _originals(self, trace: Trace) -> dict[int, list[Any]]:
        """A trace's equations by the id of their traceback."""
        if trace not in self._equations:
            found = self._equations[trace] = {}
            for eqn in trace.jaxpr.eqns:
                found.setdefault(id(eqn.source_info.traceback), []).append(eqn)
        return self._equations[trace]

    def _pair(
        self, eqn: Any, original: Any, form: str, subs: list[rules.Sub], adjusted: dict[int, Any]
    ) -> None:
        sides = (
            ("inputs", "invars", [adjusted.get(id(v), v) for v in eqn.invars]),
            ("outputs", "outvars", eqn.outvars),
        )
        bodies = list(zip(subs, rules.wiring(original)[1])) if subs else []
        for ports, field, copies in sides:
            firsts = getattr(original, field)
            slots = [pair for both in bodies for pair in self._slots(*both, ports, field)]
            # The primal results of a call come first; a loop's are mixed with the tangents.
            is_prefix = ports == "outputs" and form in ("", "call") and len(copies) > len(firsts)
            if not slots and (is_prefix or (len(copies) == len(firsts) and form in ("", "call"))):
                slots = [(slot, slot) for slot in range(len(firsts))]
            for slot, first_slot in slots:
                if _dtype(copies[slot]) == _dtype(firsts[first_slot]):
                    self.setdefault(id(copies[slot]), firsts[first_slot])

    def _slots(
        self, copy: rules.Sub, original: rules.Sub, ports: str, field: str
    ) -> Iterator[tuple[int, int]]:
        """The slots of two operations that meet the same variable of their bodies."""

        def meetings(sub: rules.Sub) -> list[tuple[Any, Any]]:
            variables = getattr(compat.open_jaxpr(sub.jaxpr)[0], field)
            return [(p, v) for p, v in zip(getattr(sub, ports), variables) if p.slot is not None]

        slots = {(port.role, id(variable)): port.slot for port, variable in meetings(original)}
        for port, variable in meetings(copy):
            slot = slots.get((port.role, id(self.get(id(variable), variable))))
            if slot is not None:
                yield port.slot, slot


def _is_own(trace: Trace | None, jaxpr: Any) -> bool:
    """Whether it is the original, or the original is not known."""
    return trace is None or trace.jaxpr is None or trace.jaxpr.eqns is jaxpr.eqns


def _is_copy(eqn: Any, original: Any, backward: bool) -> bool:
    return (
        eqn.primitive is original.primitive
        and eqn.params.get("y") == original.params.get("y")
        and backward == (context_of(original.source_info.name_stack.stack).phase == "backward")
    )


def _dtype(variable: Any) -> Any:
    return getattr(variable.aval, "dtype", None)
