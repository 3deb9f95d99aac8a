"""What `run` saw."""

from typing import NamedTuple


class Run(NamedTuple):
    pass
