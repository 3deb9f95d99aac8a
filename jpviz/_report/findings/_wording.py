"""What the sentences of several findings share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from jpviz._format import counted
from jpviz._ir import Finding, Graph, Path, Value, place_of, source_of


def value_text(value: Value) -> str:
    """`targets (f32[8])`, `the f32 scalar 0.125` or `a value of type f32[8]`."""
    type_ = value.type
    if value.literal is not None:
        return f"the {type_.dtype} scalar {value.literal}"
    return f"{value.name} ({type_.text})" if value.name else f"a value of type {type_.text}"


def joined(names: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def finding_at(graph: Graph, path: Path, kind: str, message: str, remedy: str) -> Finding:
    return Finding(kind, message, source_of(graph, path), remedy, place_of(path))


def definition_of(graph: Graph) -> str:
    """The line of the traced function's `def`, which has its parameters."""
    indices = (op.frame for body in reversed(graph.bodies) for op in body.ops)
    index = next((index for index in indices if index is not None), None)
    if index is None:
        return ""
    frame = graph.frames[index]
    while frame.caller is not None:
        frame = graph.frames[frame.caller]
    lines, line = graph.sources.get(frame.file, {}), frame.line
    header = re.compile(rf"\s*def {re.escape(frame.function)}\b")
    while line in lines and not header.match(lines[line]):
        line -= 1
    return f"{frame.file}:{line if line in lines else frame.line}"


def one_for_each_line(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Merge the findings of each source line, since one edit cures them all."""
    first: dict[str, Finding] = {}
    counts: Counter[str] = Counter()
    for finding in findings:
        first.setdefault(finding.source or finding.place, finding)
        counts[finding.source or finding.place] += 1
    for key, finding in first.items():
        others = counts[key] - 1
        more = f" The same line has {counted(others, 'more case')}." if others else ""
        yield finding._replace(message=finding.message + more)
