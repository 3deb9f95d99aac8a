"""The mirror image of a layout, since Graphviz does not care which side of a turn is the left."""

import re

_TOKEN = re.compile(
    r'\b(pos|bb|lp|xlp|head_lp|tail_lp)="([^"]*)"|"(?:\\.|[^"\\])*"|=<(?:[^<>]|<[^<>]*>)*>',
    re.DOTALL,
)
"""A position; or else a string or a label, in which a user's text may look like one."""
_NUMBER = r"-?[\d.]+(?:e[-+]?\d+)?"
_POINT = re.compile(f"({_NUMBER}),({_NUMBER})")


def mirrored(laid_out: str) -> str:
    """From Graphviz's "dot" output to DOT that keeps its positions. The heading stays."""
    head, rest = re.split(r"(?=\n\tnode \[)", laid_out, maxsplit=1)  # The graph's own attributes.
    bounds = next(match[2] for match in _TOKEN.finditer(head) if match[1] == "bb")
    width = sum(map(float, bounds.split(",")[::2]))

    def moved(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        value = re.sub(r"\\\r?\n", "", match[2])
        value = _POINT.sub(lambda point: f"{width - float(point[1]):.2f},{point[2]}", value)
        if match[1] == "bb" and value:
            right, bottom, left, top = value.split(",")
            value = f"{left},{bottom},{right},{top}"
        return f'{match[1]}="{value}"'

    return head + _TOKEN.sub(moved, rest).rstrip().removesuffix("}") + "layout=nop2}"
