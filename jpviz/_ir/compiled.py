"""What XLA made of the program."""

from typing import NamedTuple


class Compiled(NamedTuple):
    pass
