"""The leaves of a call's arguments, with stateful model objects opened into their variables."""

from collections.abc import Callable, Sequence
from typing import Any

from jpviz._ir import Leaf
from jpviz._ir.call import Role
from jpviz._jax import libraries
from jpviz._jax.capture.roles import can_be_learnt, roles_of
from jpviz._jax.capture.trees import flatten, key_text


class FlatInputs:
    """The leaves of a call's arguments.

    `keys` name the arguments. Those from `first_held` on are what the callable holds.
    """

    def __init__(
        self, keys: Sequence[tuple[str, ...]], arguments: list[Any], first_held: int
    ) -> None:
        adapters = [one for one in libraries.imported() if one.stateful_classes]
        kinds = tuple(kind for one in adapters for kind in one.stateful_classes)
        self._outer = outer = flatten(arguments, lambda n: n is None or isinstance(n, kinds))
        paths = [(*keys[path[0].idx], *map(key_text, path[1:])) for path in outer.paths]
        roles: list[Role | None] = []
        for key, tree in zip(keys, outer.structure.children()):
            roles += roles_of(tree, paths[len(roles) : len(roles) + tree.num_leaves], len(key))

        # Each leaf of the outer tree is one row, or for a stateful object one for each variable.
        rows = [[((), value, None)] for value in outer.leaves]
        self._states: list[tuple[libraries.State, list[int], list[tuple[int, int]]]] = []
        for library in adapters:
            objects = {
                at: one
                for at, one in enumerate(outer.leaves)
                if isinstance(one, library.stateful_classes)
            }
            if objects:
                self._add_state(library.split([*objects.values()]), [*objects], rows)

        self.leaves: list[Leaf] = []
        self.values: list[Any] = []
        self.owners: list[int] = []
        """For each leaf, the position of its argument."""
        self._starts = []
        for path, outside, role, members in zip(outer.paths, paths, roles, rows):
            self._starts.append(len(self.values))
            for inside, value, typed in members:
                names = tuple(key for key in (*outside, *inside) if key != ".__self__")
                self.leaves.append(
                    Leaf(names, path[0].idx >= first_held, _role(role, typed, value))
                )
                self.values.append(value)
                self.owners.append(path[0].idx)

    def _add_state(self, state: libraries.State, positions: list[int], rows: list[Any]) -> None:
        for at in positions:
            rows[at] = []
        slots = []
        for owner, *row in zip(state.owners, state.keys, state.values, state.roles):
            slots.append((positions[owner], len(rows[positions[owner]])))
            rows[positions[owner]].append(row)
        self._states.append((state, positions, slots))

    def rebuild(self, values: Sequence[Any]) -> tuple[list[Any], Callable[[], list[Any]]]:
        """Copies of the arguments that hold `values`, and a function that reads those again."""
        objects: dict[int, Any] = {}
        readers = []
        for state, positions, slots in self._states:
            indices = [self._starts[at] + offset for at, offset in slots]
            copies, reader = state.rebuild([values[index] for index in indices])
            objects.update(zip(positions, copies))
            readers.append((indices, reader))

        def read_again() -> list[Any]:
            now = {at: new for indices, read in readers for at, new in zip(indices, read())}
            return [now.get(at, value) for at, value in enumerate(values)]

        leaves = [objects[at] if at in objects else values[n] for at, n in enumerate(self._starts)]
        return self._outer.structure.unflatten(leaves), read_again


def _role(by_name: Role | None, by_type: Role | None, value: Any) -> Role:
    """A leaf's role. Its type decides, unless it is in a copy of the model, such as gradients."""
    role = by_type if by_type and by_name in (None, "parameter") else by_name or ""
    return "" if role == "parameter" and not can_be_learnt(value) else role
