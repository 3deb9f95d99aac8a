"""Nesting a body's equations into the user's functions, modules and scopes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from jpviz._ir import Group
from jpviz._ir.graph import Phase
from jpviz._jax import libraries
from jpviz._jax.capture.calls import Call
from jpviz._jax.capture.code import DIFFERENTIATED, FORWARD_METHODS, is_comprehension, is_solver
from jpviz._jax.capture.sources import Sources
from jpviz._jax.capture.stacks import Stack
from jpviz._jax.capture.titles import call_name, called_by_user
from jpviz._jax.capture.transforms import transforms_between


class _Run:
    """Consecutive equations under one call or scope, in one pass of a gradient."""

    __slots__ = ("calls_back", "cut", "inside", "passes", "phase", "source", "start", "stop")

    def __init__(
        self, source: Call | str | None, passes: Any, phase: Phase, start: int, cut: int
    ) -> None:
        self.source = source
        self.passes = passes
        self.phase = phase
        self.start = self.stop = start
        self.cut = cut
        self.inside: list[_Run] = []
        self.calls_back = False

    def only_child(self) -> "_Run | None":
        if len(self.inside) != 1:
            return None
        child = self.inside[0]
        return child if child.start == self.start and child.stop == self.stop else None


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
    phases: Sequence[Phase],
    user_bodies: set[int],
    sources: Sources,
    numbers: CallNumbers,
) -> Grouping:
    """`user_bodies` are the equations that hold a body which is not JAX's own."""
    root = _runs(stacks, phases)
    called = _prune(root, user_bodies, sources)
    function = None
    top = root.only_child()
    if top is not None and isinstance(top.source, Call) and not top.source.entry and _is_first(top):
        function, root = top.source, top
    groups: list[Group] = []
    pending: list[tuple[_Run, int | None, Call | None]]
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


def _is_first(run: _Run) -> bool:
    """Whether no function of note lies between the start of the body and this call."""
    assert isinstance(run.source, Call)
    return not any(
        call.code.co_name == "<lambda>" and not call.package for call in run.source.path[run.cut :]
    )


def _runs(stacks: Sequence[Stack], phases: Sequence[Phase]) -> _Run:
    paths = _paths(stacks)
    mixed = len({stack.context.passes if phase else () for stack, phase in zip(stacks, phases)}) > 1
    root = _Run(None, None, "", 0, 0)
    live = [root]
    """The runs that the latest equation is in."""
    previous: Sequence[Call | str] = ()
    earlier_passes = None
    for index, (stack, phase, path) in enumerate(zip(stacks, phases, paths)):
        passes = stack.context.passes if mixed and phase else None
        if passes == earlier_passes and path == previous:
            continue
        split = _differentiated_from(path, stack) if passes else len(path)
        depth = min(len(path), len(previous))
        while path[:depth] != previous[:depth]:
            depth -= 1
        if passes or earlier_passes:
            while depth and live[depth].passes != (passes if depth > split else None):
                depth -= 1
        while len(live) > depth + 1:
            live.pop().stop = index
        for source in path[depth:]:
            if len(live) > split:
                run = _Run(source, passes, phase, index, stack.cut)
            else:
                run = _Run(source, None, "", index, stack.cut)
            live[-1].inside.append(run)
            live.append(run)
        previous, earlier_passes = path, passes
    for run in live:
        run.stop = len(stacks)
    return root


def _paths(stacks: Sequence[Stack]) -> list[tuple[Call | str, ...]]:
    """The calls and scopes around each equation.

    Arithmetic is no step: the broadcast or cast in `x + b` is worth seeing.
    """
    known: dict[tuple[Call | None, tuple[str, ...]], tuple[str, ...]] = {}
    scopes_of = []
    for stack in stacks:
        scopes = stack.context.scopes
        if scopes:
            key = (stack.site.call.caller, scopes)
            scopes = known[key] if key in known else known.setdefault(key, _own_scopes(stack))
        scopes_of.append(scopes)
    paths: list[tuple[Call | str, ...]] = [stack.calls for stack in stacks]
    if any(scopes_of):
        shared = _shared_scopes(stacks, scopes_of)
        paths = [
            _interleave(stack.calls, scopes, shared) if scopes else stack.calls
            for stack, scopes in zip(stacks, scopes_of)
        ]
    return [
        path[:-1]
        if stack.site.call.is_arithmetic and path and path[-1] is stack.site.call
        else path
        for stack, path in zip(stacks, paths)
    ]


def _differentiated_from(path: Sequence[Call | str], stack: Stack) -> int:
    """From this depth on, a call's forward and backward work are separate groups."""
    for depth, source in enumerate(path):
        if not isinstance(source, str) and source.crossing & DIFFERENTIATED:
            return depth
    return len(path) if stack.site.crossing & DIFFERENTIATED else 0


def _own_scopes(stack: Stack) -> tuple[str, ...]:
    """The scopes that do not merely repeat the name of a module."""
    scopes = stack.context.scopes
    if not scopes or not stack.site.serial:
        return scopes
    modules = {call.name or call.class_name for call in stack.site.call.path if call.class_name}
    if modules.issuperset(scopes):
        return ()
    return tuple(
        s for s in scopes if s.partition(".")[0] not in modules and not libraries.is_class_scope(s)
    )


def _shared_scopes(
    stacks: Sequence[Stack], scopes_of: list[tuple[str, ...]]
) -> dict[Call, tuple[str, ...]]:
    """For each call, the scopes that all its equations are in."""
    shared: dict[Call, tuple[str, ...]] = {}
    for stack, scopes in zip(stacks, scopes_of):
        for call in stack.calls:
            known = shared.setdefault(call, scopes)
            while scopes[: len(known)] != known:
                known = shared[call] = known[:-1]
    return shared


def _interleave(
    calls: Sequence[Call], scopes: tuple[str, ...], shared: dict[Call, tuple[str, ...]]
) -> tuple[Call | str, ...]:
    path: list[Call | str] = []
    opened = 0
    for call in calls:
        outside = len(shared[call])
        if call is calls[0] and call.code.co_name != "__call__" and not call.entry:
            outside = 0
        elif "named_scope" in call.code.co_names and not call.entry:
            outside = max(outside - 1, 0)
        path += [*scopes[opened:outside], call]
        opened = max(opened, outside)
    return (*path, *scopes[opened:])


def _prune(root: _Run, user_bodies: set[int], sources: Sources) -> dict[int, str]:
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
        kept: list[_Run] = []
        for inner in run.inside:
            if _is_step(inner, user_bodies, sources):
                kept.append(inner)
            else:
                kept += inner.inside
                call = inner.source
                is_lone = inner.stop - inner.start == 1 and not inner.calls_back
                if is_lone and isinstance(call, Call) and call.entry and not call.is_arithmetic:
                    called[inner.start] = call_name(call, sources)
        run.inside = kept
    return called


def _is_step(run: _Run, user_bodies: set[int], sources: Sources) -> bool:
    call, only = run.source, run.only_child()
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
        if call.is_arithmetic:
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
    run: _Run, call: Call, parent: int | None, outer: Call | None, number: int, sources: Sources
) -> Group:
    """`outer` is the call of the group around it."""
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
