"""Recursion over bodies that may nest deeper than Python's call stack allows."""

from collections.abc import Callable, Generator, Hashable
from typing import TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Answer = TypeVar("_Answer")


def solved(
    question: _Key, solve: Callable[[_Key], Generator[_Key, _Answer, _Answer]]
) -> dict[_Key, _Answer]:
    """Memoised recursion with no call stack: `solve` yields a question and is sent its answer.

    Each answer is listed after those that it rests on.
    """
    answers: dict[_Key, _Answer] = {}
    stack = [(question, solve(question))]
    answer = None
    while stack:
        question, solver = stack[-1]
        try:
            asked = solver.send(answer)  # type: ignore[arg-type]
        except StopIteration as finished:
            answer = answers[question] = finished.value
            stack.pop()
        else:
            answer = answers.get(asked)
            if answer is None:
                stack.append((asked, solve(asked)))
    return answers
