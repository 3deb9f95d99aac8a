"""What `profile` measured."""

from typing import NamedTuple


class Profile(NamedTuple):
    pass
