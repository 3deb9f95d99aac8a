"""Cutting the equations of a body into nested runs, by call, scope and pass of a gradient."""

import functools
from collections.abc import Sequence

from jpviz._ir.graph import Phase
from jpviz._jax import libraries
from jpviz._jax.capture.calls import Call
from jpviz._jax.capture.code import DIFFERENTIATED
from jpviz._jax.capture.stacks import Context, Stack, outermost_reverse_pass

_Pass = tuple[Phase, tuple[bool, ...]]
"""A phase, and what tells apart the passes of a higher derivative that share it."""
_NO_PASS: _Pass = ("", ())


class Run:
    """Consecutive equations under one call or scope, in one pass of a gradient."""

    __slots__ = ("calls_back", "cut", "inside", "pass_", "source", "start", "stop")

    def __init__(self, source: Call | str | None, pass_: _Pass, start: int, cut: int) -> None:
        self.source = source
        self.pass_ = pass_
        self.start = self.stop = start
        self.cut = cut
        self.inside: list[Run] = []
        self.calls_back = False

    @property
    def phase(self) -> Phase:
        return self.pass_[0]

    def only_child(self) -> "Run | None":
        if len(self.inside) != 1:
            return None
        child = self.inside[0]
        return child if child.start == self.start and child.stop == self.stop else None


def runs_of(stacks: Sequence[Stack]) -> Run:
    """The run of the whole body."""
    contexts = {stack.context for stack in stacks}
    reverse = outermost_reverse_pass(contexts)
    is_mixed = len({_pass_of(context, len(context.passes), reverse) for context in contexts}) > 1
    root = Run(None, _NO_PASS, 0, 0)
    # The runs that the latest equation is in.
    live = [root]
    previous: Sequence[Call | str] = ()
    earlier = None
    for index, (stack, path) in enumerate(zip(stacks, _paths(stacks))):
        context = stack.context if is_mixed and stack.context.phase else None
        if context is earlier and path == previous:
            continue
        depth = min(len(path), len(previous))
        while path[:depth] != previous[:depth]:
            depth -= 1
        passes = _passes(path, stack, reverse) if context else (_NO_PASS,) * len(path)
        while depth and live[depth].pass_ != passes[depth - 1]:
            depth -= 1
        for run in live[depth + 1 :]:
            run.stop = index
        del live[depth + 1 :]
        for at in range(depth, len(path)):
            run = Run(path[at], passes[at], index, stack.cut)
            live[-1].inside.append(run)
            live.append(run)
        previous, earlier = path, context
    for run in live:
        run.stop = len(stacks)
    return root


def _passes(path: Sequence[Call | str], stack: Stack, reverse: int | None) -> tuple[_Pass, ...]:
    """The pass of each call on a path, which only the differentiations outside it decide."""
    orders = tuple([0 if isinstance(source, str) else source.order for source in path])
    return _passes_at(orders, stack.context, bool(stack.site.crossing & DIFFERENTIATED), reverse)


@functools.lru_cache(maxsize=1024)
def _passes_at(
    orders: tuple[int, ...], context: Context, is_differentiated: bool, reverse: int | None
) -> tuple[_Pass, ...]:
    # With none on the stack, the body or a replayed jaxpr was differentiated as a whole.
    order = 0 if any(orders) or is_differentiated else 1
    found = _pass_of(context, order, reverse)
    passes = []
    for deeper in orders:
        if deeper > order:
            order, found = deeper, _pass_of(context, deeper, reverse)
        passes.append(found)
    return tuple(passes)


def _pass_of(context: Context, order: int, reverse: int | None) -> _Pass:
    passes = context.passes[:order]
    if context.phase == "recompute":
        return "recompute", ()
    if reverse is None or len(passes) <= reverse:
        return _NO_PASS
    return "backward" if any(passes) else "forward", passes


def _paths(stacks: Sequence[Stack]) -> list[tuple[Call | str, ...]]:
    """The calls and scopes around each equation."""
    known: dict[tuple[Call | None, tuple[str, ...]], tuple[str, ...]] = {}
    scopes_of = []
    for stack in stacks:
        scopes = stack.context.scopes
        if scopes:
            key = (stack.site.call.caller, scopes)
            scopes = known[key] if key in known else known.setdefault(key, _own_scopes(stack))
        scopes_of.append(scopes)
    if not any(scopes_of):
        return [stack.calls for stack in stacks]
    shared = _shared_scopes(stacks, scopes_of)
    return [
        _interleave(stack.calls, scopes, shared) if scopes else stack.calls
        for stack, scopes in zip(stacks, scopes_of)
    ]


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
