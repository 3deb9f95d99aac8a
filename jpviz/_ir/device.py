"""An accelerator's figures."""

from typing import NamedTuple


class Device(NamedTuple):
    pass
