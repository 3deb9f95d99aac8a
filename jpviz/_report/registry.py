"""The registry of overlays and findings: each is one module, loaded on first use."""

import functools
import importlib
import pkgutil
from types import ModuleType
from typing import Any

from jpviz._ir import Finding, Graph, Note, Overlay
from jpviz._ir.cache import cache_of, per_graph
from jpviz._report import findings, overlays


def _modules_of(package: ModuleType) -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(package.__path__))
    return [name for name in names if not name.startswith("_")]


_GRAVEST = ("error", "nan", "inf", "out_of_bounds", "blow_up", "diverged")
KINDS = sorted(_modules_of(findings), key=lambda kind: (*_GRAVEST, kind).index(kind))
"""The kinds of finding, the gravest first. Each module has a function `find(graph)`, and may
have a `MARK` to outline its node with in place of a warning."""
_OVERLAYS = _modules_of(overlays)
"""Each module has a function `overlay(graph)`, which gives None where it has nothing to say."""
_ANSWERS = {
    "local": "process",
    "communication": "compiled",
    "roofline": "device",
    "values": "run",
    "time": "profile",
    "diff": "comparison",
    "error": "call",
}
"""For each overlay, the field of the graph that turns it on. A picture shows the last one."""
_KINDS_IF_UNFINISHED = ("error", "stale_cache")
"""The only kinds looked for if tracing failed, where the others would be false alarms."""


def _rule(kind: str) -> ModuleType:
    return importlib.import_module(f"{findings.__name__}.{kind}")


@per_graph
def _overlay(graph: Graph, name: str) -> Overlay | None:
    """The overlay of a name: as a file of format version 1 stored it, else worked out."""
    saved = next((overlay for overlay in graph.overlays if overlay.name == name), None)
    if saved is not None or name not in _OVERLAYS:
        return saved
    return importlib.import_module(f"{overlays.__name__}.{name}").overlay(graph)


class Facts:
    """Everything known about one graph, measured or derived."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._cache = cache_of(graph)  # The analyses last as long as this does.

    def names(self) -> list[str]:
        return list(dict.fromkeys([*(overlay.name for overlay in self.graph.overlays), *_OVERLAYS]))

    def overlay(self, name: str) -> Overlay | None:
        return _overlay(self.graph, name)

    def overlays(self) -> list[Overlay]:
        return list(filter(None, map(self.overlay, self.names())))

    @property
    def answers(self) -> list[Overlay]:
        """The overlays of what was measured or asked for."""
        saved = [overlay.name for overlay in self.graph.overlays]
        asked = [
            name
            for name, record in _ANSWERS.items()
            if getattr(self.graph, record) is not None and name not in saved
        ]
        return list(filter(None, map(self.overlay, saved + asked)))

    @property
    def answer(self) -> Overlay | None:
        """The overlay that a picture shows by default."""
        return next(reversed(self.answers), None)

    @functools.cached_property
    def findings(self) -> tuple[Finding, ...]:
        graph = self.graph
        is_unfinished = graph.call and graph.call.failure and graph.run is None
        kinds = [kind for kind in KINDS if kind in _KINDS_IF_UNFINISHED or not is_unfinished]
        found = (finding for kind in kinds for finding in _rule(kind).find(graph))
        return (*graph.findings, *found)

    @functools.cached_property
    def finding_marks(self) -> Overlay:
        notes: dict[str, Note] = {}
        for finding in self.findings:
            text = f"{finding.message}\n{finding.remedy}".strip()
            rule = _rule(finding.kind) if finding.kind in KINDS else None
            badge = finding.badge or finding.kind.replace("_", " ")
            mark: Any = getattr(rule, "MARK", "warning")
            note = Note(text, badge, mark)
            if (known := notes.get(finding.place)) is not None:
                mark = known.mark if known.mark == "alert" else note.mark
                note = Note(f"{known.text}\n{text}", f"{known.badge}, {badge}", mark)
            notes[finding.place] = note
        return Overlay("findings", "Findings", "", notes=notes)
