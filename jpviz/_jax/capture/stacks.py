"""For each equation of a body: the calls and scopes around it, from the body's function down."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from jpviz._ir.graph import Phase
from jpviz._jax import compat
from jpviz._jax.capture.calls import Call, Site
from jpviz._jax.capture.code import TRACED, CodeIndex
from jpviz._jax.capture.tracebacks import TracebackReader

_JAX_SCOPES = frozenset({"checkpoint", "remat", "remat2", "shard_map", "rematted_computation"})


class Context(NamedTuple):
    """What an equation's name stack says."""

    scopes: tuple[str, ...]
    phase: Phase
    passes: tuple[bool, ...]
    """For each differentiation around it, outermost first: whether this is its backward pass."""


class Stack:
    __slots__ = ("calls", "context", "cut", "site")

    def __init__(self, site: Site, cut: int, calls: tuple[Call, ...], context: Context) -> None:
        self.site = site
        self.cut = cut
        """How many of the site's callers lie outside the body."""
        self.calls = calls
        """Less one that is arithmetic: the broadcast or cast in `x + b` is worth seeing."""
        self.context = context

    def is_backward(self, in_backward_body: bool) -> bool:
        phase = self.context.phase
        return phase == "backward" if phase else in_backward_body


class StackReader:
    def __init__(self, sites: Mapping[int, Site]) -> None:
        self._sites = sites
        self._codes = CodeIndex()
        self._contexts: dict[Any, Context] = {}

    def read(self, eqns: Sequence[Any], owner: Call | None) -> list[Stack]:
        """`owner` is the call into JAX that made the operation which holds this body."""
        reader, sites, contexts = TracebackReader(self._codes), self._sites, self._contexts
        stacks: list[Stack] = []
        elsewhere = []
        depth = len(owner.path) if owner else 0
        names, context = (), context_of(())
        path, cut = None, 0
        around: tuple[Call, ...] = ()
        for eqn in eqns:
            info = eqn.source_info
            if info.name_stack.stack is not names:
                names = info.name_stack.stack
                context = contexts.get(names) or contexts.setdefault(names, context_of(names))
            site = sites.get(id(info.traceback))
            if site is None:
                site = reader.site(info.traceback, context.phase == "backward")
            call = site.call
            if call.path is not path:
                path = call.path
                if path and path[0] is reader.base:
                    cut = 1
                else:
                    cut = depth + 1 if len(path) > depth and path[depth] is owner else 0
                around = path[cut:]
            if call is owner or call is reader.base:
                stack = Stack(site, len(path) + 1, (), context)
            else:
                stack = Stack(site, cut, around if call.is_arithmetic else (*around, call), context)
                if not cut:
                    elsewhere.append(stack)
            stacks.append(stack)
        if elsewhere:  # JAX answered from its cache, so the calls start at an earlier caller.
            start = _start_of_trace(elsewhere)
            for stack in elsewhere:
                stack.cut = start or max(_traces(stack), default=len(stack.site.call.path) + 1)
                stack.calls = stack.calls[stack.cut :]
        _phase_hoisted(eqns, stacks)
        _move_replays(stacks)
        return stacks


def context_of(names: Sequence[Any]) -> Context:
    scopes = [entry.name for entry in names if compat.is_scope(entry)]
    passes: list[bool] = []
    last = ""
    for name in (entry.name for entry in names if not compat.is_scope(entry)):
        if name == "transpose" or (name == "jvp" and last != "transpose"):
            passes.append(name == "transpose")
        last = name if name in ("jvp", "transpose") else last
    phase: Phase = "backward" if any(passes) else "forward" if passes else ""
    if "rematted_computation" in scopes:
        phase = "recompute"
    shown = tuple(str(name) for name in scopes if name not in _JAX_SCOPES and "->" not in str(name))
    return Context(shown, phase, tuple(passes))


def outermost_reverse_pass(contexts: Iterable[Context]) -> int | None:
    """The depth of the outermost differentiation that has a backward pass; a jvp has none."""
    return min((c.passes.index(True) for c in contexts if True in c.passes), default=None)


def phases_of(stacks: Sequence[Stack], inherited: Phase) -> list[Phase]:
    """Each equation's part in the outermost gradient. `inherited` is that of the body's owner."""
    contexts = {stack.context for stack in stacks}
    reverse = None if inherited else outermost_reverse_pass(contexts)

    def phase(context: Context) -> Phase:
        if context.phase == "recompute":
            return "" if inherited == "forward" else "recompute"
        if reverse is None or len(context.passes) <= reverse:
            return ""
        return "backward" if context.passes[reverse] else "forward"

    phases = {context: phase(context) for context in contexts}
    return [phases[stack.context] for stack in stacks]


def _phase_hoisted(eqns: Sequence[Any], stacks: list[Stack]) -> None:
    """What JAX lifts out of a differentiated loop has lost its pass; it is that of the loop."""
    loop, is_scan = None, False
    for eqn, stack in zip(reversed(eqns), reversed(stacks)):
        own, call = stack.context, stack.site.call
        is_lost = is_scan or not own.phase  # Any passes that it has are those of an inner gradient.
        if is_lost and loop is not None and loop.site.call in call.path[stack.cut :]:
            passes = loop.context.passes + own.passes
            stack.context = Context(own.scopes, loop.context.phase, passes)
        elif own.phase:
            loop, is_scan = stack, eqn.primitive.name == "scan"


def _traces(stack: Stack) -> list[int]:
    """The positions in `calls` at which a trace starts."""
    crossings = [call.crossing for call in stack.calls] + [stack.site.crossing]
    return [position for position, crossing in enumerate(crossings) if crossing & TRACED]


def _shared(first: Sequence[Call], second: Sequence[Call]) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(first, second)) if a is not b),
        min(len(first), len(second)),
    )


def _start_of_trace(stacks: list[Stack]) -> int:
    """The depth of the innermost trace that holds them all; 0 if there is none."""
    first = stacks[0].calls
    shared = len(first)
    for stack in stacks:
        while shared and stack.calls[shared - 1 : shared] != first[shared - 1 : shared]:
            shared -= 1
    # Above that depth they are all alike, and at it they differ only in how they go on.
    ends = (s.calls[shared] if shared < len(s.calls) else s.site for s in stacks)
    if any(end.crossing & TRACED for end in ends):
        return shared
    return max((at for at in _traces(stacks[0]) if at < shared), default=0)


def _move_replays(stacks: list[Stack]) -> None:
    """Give each inlined copy of a cached jaxpr its own calls, under the caller that replayed it.

    The forward pass of a checkpointed function is such a copy, with its first caller's stack.
    """
    replayed: list[int] = []
    copies: dict[Call, Call] = {}
    seen: set[Site] = set()
    previous = None
    around: tuple[Call, ...] = ()
    for index, stack in enumerate([*stacks, None]):
        if stack is not None:
            if stack.context.phase in ("backward", "recompute"):
                continue
            again = stack.site in seen and (stack.site is not previous or bool(replayed))
            seen.add(stack.site)
            previous = stack.site
            if again and stack.site.serial and any(_traces(stack)):
                replayed.append(index)
                continue
        if replayed:
            caller = around[: _shared(around, stack.calls if stack else ())]
            serial = -1
            for at in replayed:
                old = stacks[at]
                if old.site.serial < serial or at == replayed[0]:
                    copies = {}
                serial = old.site.serial
                inner = [
                    copies.get(c) or copies.setdefault(c, c.copy())
                    for c in old.calls[next(filter(None, _traces(old))) :]
                ]
                old.calls = (*caller, *inner)
            replayed = []
        around = stack.calls if stack else ()
