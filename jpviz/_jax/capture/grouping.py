"""Nesting a body's equations into the user's functions, modules and scopes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from jpviz._ir import Group
from jpviz._jax import libraries
from jpviz._jax.capture.calls import Call
from jpviz._jax.capture.code import FORWARD_METHODS, is_comprehension, is_solver
from jpviz._jax.capture.runs import Run, runs_of
from jpviz._jax.capture.sources import Sources
from jpviz._jax.capture.stacks import Stack
from jpviz._jax.capture.titles import call_name, called_by_user
from jpviz._jax.capture.transforms import transforms_between


class Grouping(NamedTuple):
    groups: tuple[Group, ...]
    function: Call | None
    """The call that the whole body was traced from."""
    called: dict[int, str]
    """`Op.called`, by the index of the equation."""


class CallNumbers(dict[Any, int]):
    """`Group.call` by call or scope, counted from 1 in the order in which they are met."""

    def __missing__(self, source: Any) -> int:
        number = self[source] = len(self) + 1
        return number


def group(
    stacks: Sequence[Stack],
    user_bodies: set[int],
    sources: Sources,
    numbers: CallNumbers,
) -> Grouping:
    """A body's groups. `user_bodies` are the equations whose body is not JAX's own."""
    root = runs_of(stacks)
    called = _prune(root, user_bodies, sources)
    function = None
    top = root.only_child()
    if top is not None and isinstance(top.source, Call) and not top.source.entry and _is_first(top):
        function, root = top.source, top
    groups: list[Group] = []
    pending: list[tuple[Run, int | None, Call | None]]
    pending = [(run, None, function) for run in reversed(root.inside)]
    while pending:
        run, parent, outer = pending.pop()
        call = run.source
        if isinstance(call, Call):
            groups.append(_describe(run, call, parent, outer, numbers[call], sources))
            outer = call
        else:
            number = numbers[outer if parent is None else groups[parent].call, call]
            span = (run.start, run.stop, parent)
            groups.append(Group(call or "", "scope", *span, phase=run.phase, call=number))
        pending += [(inner, len(groups) - 1, outer) for inner in reversed(run.inside)]
    return Grouping(tuple(groups), function, called)


def _is_first(run: Run) -> bool:
    """Whether no function of note lies between the start of the body and this call."""
    assert isinstance(run.source, Call)
    return not any(
        call.code.co_name == "<lambda>" and not call.package for call in run.source.path[run.cut :]
    )


def _prune(root: Run, user_bodies: set[int], sources: Sources) -> dict[int, str]:
    """Replace each run that a reader would not call a step by what is inside it.

    Returns the names of the calls into JAX that were dropped for being one equation.
    """
    called = {}
    order = [root]
    for run in order:
        order += run.inside
        run.calls_back = bool(run.inside)
    for run in reversed(order):
        if not run.inside:
            continue
        kept: list[Run] = []
        for inner in run.inside:
            if _is_step(inner, user_bodies, sources):
                kept.append(inner)
            else:
                kept += inner.inside
                call = inner.source
                is_lone = inner.stop - inner.start == 1 and not inner.calls_back
                is_lone = is_lone and inner.start not in user_bodies
                if is_lone and isinstance(call, Call) and call.entry:
                    called[inner.start] = call_name(call, sources)
        run.inside = kept
    return called


def _is_step(run: Run, user_bodies: set[int], sources: Sources) -> bool:
    call, only = run.source, run.only_child() if run.inside else None
    inner = only.source if only else None
    if not isinstance(call, Call):
        if isinstance(inner, Call) and inner.class_name and not inner.serial and call:
            # With tracebacks alone, the scope is all that knows the module's name.
            inner.name = "" if libraries.is_class_scope(call) else call
            return False
        return True
    count = run.stop - run.start
    if call.entry:
        if call.axis or is_solver(call.code.co_filename):
            return True
        if count == 1 or run.calls_back or "control_flow" in call.code.co_filename:
            return False
        return user_bodies.isdisjoint(range(run.start, run.stop))
    name = call.code.co_name
    if call.wraps and only is None and called_by_user(call, sources):
        return True  # The checks that a library's decorator adds belong to its function.
    if call.wrapper or is_comprehension(call.code):
        return False
    if call.class_name:
        return True
    if name == "<lambda>":
        return (
            (count > 1 and only is None)
            or len(call.path) <= run.cut
            or _is_named_lambda(call, sources)
        )
    if not sources.is_library(call.package) or called_by_user(call, sources):
        if (
            only
            and isinstance(inner, Call)
            and inner.package == call.package != ""
            and not inner.class_name
        ):
            run.inside = only.inside  # A library's front door, and the room behind it.
        return True
    if len(call.path) <= run.cut:
        return True
    return not (name.startswith("_") or count == 1 or (only and not _is_lambda(inner)))


def _is_lambda(source: Call | str | None) -> bool:
    return isinstance(source, Call) and source.code.co_name == "<lambda>"


def _is_named_lambda(call: Call, sources: Sources) -> bool:
    return not sources.is_library(call.package) and bool(sources.callee_text(call))


def _describe(
    run: Run, call: Call, parent: int | None, outer: Call | None, number: int, sources: Sources
) -> Group:
    """The group for one run of a call. `outer` is the call of the group around it."""
    library = sources.is_library(call.package) and not call.axis
    kind: Any = "function"
    if call.axis:
        kind = "scope"
    elif call.entry and not is_solver(call.code.co_filename):
        kind = "primitive"
    elif call.class_name and (not library or call.code.co_name in FORWARD_METHODS):
        kind = "module"
    return Group(
        f"vmap {call.axis}" if call.axis else call_name(call, sources) or "jax",
        kind,
        run.start,
        run.stop,
        parent,
        call.class_name,
        library,
        run.phase,
        sources.frame_calling(call, run.cut),
        number,
        call.package if library else "",
        transforms_between(outer, call),
    )
