"""Gathering sibling cards into the statements of the source that made them."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from jpviz._ir import Frame, Graph
from jpviz._view.cards import BACKWARD, Card, Pack, spanning
from jpviz._view.contents import Contents
from jpviz._view.names import common_name, is_anonymous

SHAPING = frozenset(
    {
        "broadcast_in_dim",
        "convert_element_type",
        "reshape",
        "squeeze",
        "expand_dims",
        "copy",
        "pvary",
    }
)
"""The primitives that JAX adds by itself to make operands fit."""

_ANONYMOUS = frozenset({"<lambda>", "<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>"})
_LONGEST_EXPRESSION = 44
_MOST_GLUE = 8
_TARGET = re.compile(r"([\w.,()\[\]*'\" ]+?)(?::[^=]+)? [-+*/@|&]?= ")


def assigned_in(code: str) -> str:
    """The left side of an assignment; empty for any other statement."""
    target = _TARGET.match(code)
    return target[1] if target else ""


def _ends_vmap(card: Card, members: Sequence[Card]) -> bool:
    """Whether it is one of the operations with which a `vmap` puts the batch axis in its place."""
    is_move = card.kind == "op" and card.subkind in ("transpose", "broadcast_in_dim")
    return is_move and any(m.frame == card.frame and "vmap" in m.transforms for m in members)


class Statements:
    """The statements of one body."""

    def __init__(self, graph: Graph, body: int, contents: Contents, pack: Pack) -> None:
        self._graph, self._body, self._contents, self._pack = graph, body, contents, pack
        self._ops = graph.bodies[body].ops
        self._values = graph.bodies[body].values
        self._lines: dict[Card, Frame | None] = {}
        """For each card, its place in the statement that it belongs to."""

    def gather(self, cards: list[Card], scope: int | None, is_one_pass: bool) -> list[Card]:
        """`cards` are the work of one function, which was called from the frame `scope`."""
        lines = {frame: self._line(frame, scope) for frame in {card.frame for card in cards}}
        has_calls = any(card.origin == "user" for card in cards)
        if not has_calls and not any(lines.values()):
            return cards
        self._lines.update((card, lines[card.frame]) for card in cards)
        gathered: list[Card] = []
        for line, members in self._executions(cards, is_one_pass):
            if line is not None:
                gathered += self._statement(line, members)
            elif sum(not card.is_added for card in members) > 1 and has_calls:
                gathered.append(self._card(members, "", "s"))
                gathered[-1].title, gathered[-1].look = "added by JAX", "library"
            else:
                gathered += members
        return gathered

    def _line(self, frame: int | None, scope: int | None) -> Frame | None:
        """The frame of the function's own statement, among those below its caller."""
        chain, frames = [], self._graph.frames
        while frame is not None and (scope is None or frames[frame][:3] != frames[scope][:3]):
            chain.append(frames[frame])
            frame = chain[-1].caller
        readable = [f for f in chain if not f.library] or [f for f in chain if f.text]
        named = (f for f in readable if f.function not in _ANONYMOUS)
        return next(named, readable[0] if readable else None)

    def _executions(
        self, cards: list[Card], is_one_pass: bool
    ) -> Iterator[tuple[Frame | None, list[Card]]]:
        """Consecutive cards, by each time that a statement was run."""
        members: list[Card] = []
        line: Frame | None = None
        key: object = None
        differentiating = {
            (own.file, own.statement or own.line)
            for card in cards
            if set(card.transforms) - {"vmap", "checkpoint"} and (own := self._lines[card])
        }
        for card in cards:
            own = self._lines[card]
            if own is None and not self._is_glue(card):
                yield from self._finished(line, members)
                yield None, [card]
                members, line, key = [], None, None
                continue
            if own is not None:
                # A statement that takes a gradient holds both of its passes.
                place = (own.file, own.statement or own.line)
                new = (*place, "" if is_one_pass or place in differentiating else card.phase)
                if line is not None and (new != key or self._starts_again(card, members)):
                    yield line, members
                    members = []
                line, key = own, new
            members.append(card)
        yield from self._finished(line, members)

    def _finished(
        self, line: Frame | None, members: list[Card]
    ) -> Iterator[tuple[Frame | None, list[Card]]]:
        if line is None:
            for card in members:
                card.is_added = self._is_shaping(card) or card.subkind == "transpose"
        if members:
            yield line, members

    def _is_glue(self, card: Card) -> bool:
        """Work of JAX's own that no line asked for, such as a gradient's seed."""
        return card.frame is None and card.origin == "jax" and card.size <= _MOST_GLUE

    def _starts_again(self, card: Card, members: list[Card]) -> bool:
        """Whether a Python loop has come back to the same place in the statement."""
        last = members[-1]
        frame = None if card.frame is None else self._graph.frames[card.frame]
        is_mapped = is_anonymous(card.stem) or (frame is not None and frame.function in _ANONYMOUS)
        is_other_pass = card.phase != last.phase and card.transforms
        if is_mapped or is_other_pass or card.subkind == "transpose" or _ends_vmap(card, members):
            return False
        if last.frame != card.frame:
            recent = itertools.islice(reversed(members), 64)
            return any(m.frame == card.frame and m.stem == card.stem for m in recent)
        if card.kind != "op":
            return last.kind != "op" and last.stem == card.stem and last.kind == card.kind
        is_named = any(self._values[v].name for v in self._ops[last.stop - 1].results)
        return is_named and not card.phase and last.stem == card.stem

    def _statement(self, line: Frame, members: list[Card]) -> list[Card]:
        text = self._graph.statement_text(line)
        self._mark_added(members)
        self._mark_expressions(members)
        if text.startswith("return "):  # Of a tuple, only what is computed here.
            text = f"return {self._expression(members) or text.removeprefix('return ')}"
        apart = [card for card in members if self._stands_apart(card)]
        real = [card for card in members if not card.is_added]
        is_one_layer = len(apart) == 1 < len(real) and self.is_layer(apart[0])
        if apart and not is_one_layer:
            return self._pieces(members, text, self._stands_apart)
        if not real:
            return members
        if len(members) == 1:
            return [self._reading(members[0], text)]
        card = self._card(members, text, "s")
        if is_one_layer or any(map(self._is_call, members)):
            card.subkind, card.framed = "calls", False
            card.make_children = lambda: self._pack(self._pieces(members, text, self._is_call))
        return [card]

    def _pieces(
        self, members: list[Card], text: str, is_whole: Callable[[Card], bool]
    ) -> list[Card]:
        """The cards that stay whole, and between them the rest of the statement."""
        runs = [(whole, list(run)) for whole, run in itertools.groupby(members, is_whole)]
        real = [run for _, run in runs if not all(card.is_added for card in run)]
        result = real[0] if members[0].phase in BACKWARD else real[-1]
        calls = {card.frame for card in members if is_whole(card)}
        pieces: list[Card] = []
        for whole, run in runs:
            if whole or not any(run is other for other in real):
                for card in run:
                    if is_anonymous(card.stem):  # The line says more than `lambda x` does.
                        card.expression = self._expression([card])
                pieces += run
                continue
            own = [card for card in run if card.frame not in calls]
            code = text if run is result else self._expression(own)
            pieces.append(self._card(run, code, "t") if run[1:] else self._reading(run[0], code))
        return pieces

    def _reading(self, card: Card, code: str) -> Card:
        """A card that is a whole statement."""
        card.code = code
        card.look = "op" if card.origin == "jax" and card.look == "library" else card.look
        return card

    def _expression(self, run: list[Card]) -> str:
        frames = [self._lines[card] for card in run]
        texts = list(dict.fromkeys(frame.expression for frame in frames if frame))
        outermost = [t for t in texts if not any(t in other and t != other for other in texts)]
        return ", ".join(outermost)

    def _card(self, members: Sequence[Card], code: str, letter: str) -> Card:
        looks = {member.look for member in members}
        library = next((member for member in members if member.origin == "library"), None)
        is_calling = "group" in looks and any(map(self._is_call, members))
        look = "effect" if "effect" in looks else "group" if is_calling else "op"
        card = spanning(letter, "statement", self._title(members, code), look, members)
        card.code, card.origin = code, "user"
        card.make_children = lambda: self._pack(list(members))
        card.frame = next((m.frame for m in members if m.frame is not None), None)
        card.package = library.package if library else ""
        card.transforms = next((m.transforms for m in members if m.transforms), ())
        if library and not library.is_module and all(m.origin != "user" for m in members):
            card.look = "library"
        return card

    def _title(self, members: Sequence[Card], code: str) -> str:
        """What it assigns, else what weighs most in it."""
        if target := assigned_in(code):
            return target
        results = self._ops[members[-1].stop - 1].results
        name = common_name(self._values[value].name for value in results)
        heaviest = max(members, key=lambda card: (not card.is_added, card.size)).stem
        if name and not code and members[-1].phase in BACKWARD:
            return name.removeprefix("∂")  # It is shown with a ∂.
        return f"{name} = {heaviest}" if name and not code else heaviest

    def _mark_added(self, members: list[Card]) -> None:
        """An expression's broadcasts and casts are JAX's if the expression also does more."""
        working = {card.frame for card in members if not self._is_shaping(card)}
        for card in members:
            is_implied = card.frame in working or card.frame is None
            card.is_added |= bool(working) and is_implied and self._is_shaping(card)
            card.is_added |= _ends_vmap(card, members)

    def _mark_expressions(self, members: list[Card]) -> None:
        """An expression's first operation makes its value; any others are for a derivative."""
        firsts = {card.frame: card for card in reversed(members) if not card.is_added}
        counts = Counter((card.frame, card.stem) for card in members)
        for frame, card in firsts.items():
            is_only = counts[frame, card.stem] == 1 or bool(card.phase)
            if (
                card.origin == "jax"
                and frame is not None
                and card.phase not in BACKWARD
                and is_only
            ):
                source = self._graph.frames[frame]
                is_short = not source.library and len(source.expression) <= _LONGEST_EXPRESSION
                card.expression = (
                    source.expression if is_short and card.look != "collective" else ""
                )

    def _is_shaping(self, card: Card) -> bool:
        is_seed = card.subkind == "reshard"  # Of a literal, it starts a sharded gradient.
        if card.kind != "op" or not (card.subkind in SHAPING or is_seed):
            return False
        op = self._ops[card.start]
        is_filled = all(self._values[value].literal is not None for value in op.operands)
        if is_seed and not is_filled:
            return False
        return not (is_filled and op.results[0] in self._graph.bodies[self._body].outputs)

    def _stands_apart(self, card: Card) -> bool:
        """Modules, control flow, custom rules and collectives are never hidden in a statement."""
        is_named = card.is_module or card.is_rule or card.subkind == "scope"
        return not card.is_added and (is_named or card.is_control or card.look == "collective")

    def is_layer(self, card: Card) -> bool:
        return self._contents.is_layer(self._body, card)

    def _is_call(self, card: Card) -> bool:
        """Whether the user's code or a module lies in it."""
        if card.kind == "op" or card.subkind == "hoisted":
            return False
        contents, body = self._contents, self._body
        if is_anonymous(card.stem) and not card.transforms:  # As in `jax.tree.map(lambda ...)`.
            named = (f for f in contents.callbacks(body, card) if f.function not in _ANONYMOUS)
            return any(named) or contents.has_module(body, card)
        if card.origin == "user" or card.is_module:
            return True
        return bool(contents.callbacks(body, card)) or contents.has_module(body, card)
