"""Diffrax: a solve with `throw=False` reports its failure only as a result code."""

from typing import Any

import diffrax

from jpviz._ir import Frame
from jpviz._jax.libraries._library import Library

_RESULTS: Any = diffrax.RESULTS


class _Solver:
    def makes_result_code(self, frame: Frame) -> bool:
        is_in_loop = frame.file.endswith("diffrax/_integrate.py") and frame.function == "loop"
        return is_in_loop and frame.callee == "RESULTS.where"

    def failure(self, code: int) -> str:
        messages = getattr(_RESULTS, "_index_to_message", ())
        message = messages[code] if 0 <= code < len(messages) else ""
        harmless = (_RESULTS[_RESULTS.successful], _RESULTS[_RESULTS.event_occurred])
        return "" if message in harmless else message


class Diffrax(Library):
    solver = _Solver()


LIBRARY = Diffrax()
