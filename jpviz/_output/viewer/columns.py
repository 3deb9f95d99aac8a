"""Tables of integers, in a form that compresses well and that a browser reads fast."""

import itertools
import operator
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from jpviz._format import printable

NONE = -1
T = TypeVar("T", bound=Hashable)


class Numbered(dict[T, int]):
    """Numbers each key as it is first looked up."""

    def __missing__(self, key: T) -> int:
        self[key] = number = len(self)
        return number


class Strings(Numbered[str]):
    def texts(self) -> list[str]:
        return list(map(printable, self))


def differences(numbers: Sequence[int]) -> list[int]:
    """Repeated layers differ in their indices, but not in the steps between them."""
    return list(map(operator.sub, numbers, itertools.chain((0,), numbers)))


def table(names: str, rows: Iterable[Sequence[int]]) -> dict[str, list[int]]:
    columns = names.split()
    return dict(zip(columns, map(differences, list(zip(*rows)) or [()] * len(columns))))


def lists(rows: Sequence[Sequence[int]]) -> dict[str, list[int]]:
    """Rows of any length: their lengths are the differences of their ends."""
    items = list(itertools.chain.from_iterable(rows))
    return {"ends": list(map(len, rows)), "items": differences(items)}


def or_none(number: int | None) -> int:
    return NONE if number is None else number
