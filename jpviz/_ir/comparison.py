"""What differs from an earlier program."""

from typing import NamedTuple


class Comparison(NamedTuple):
    pass
