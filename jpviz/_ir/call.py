"""What is known of the traced call, beyond its jaxpr."""

from typing import NamedTuple


class Leaf(NamedTuple):
    """An input or output of the whole function."""

    keys: tuple[str, ...]
    """Its name, then its pytree path: `("params", "['dense']", ".weight")`."""
    held: bool = False
    """An array that the callable holds, or a module's state that the call updates."""

    @property
    def name(self) -> str:
        return "".join(self.keys)


class CallFacts(NamedTuple):
    pass
