"""The overlays and findings that follow from a graph's structure, worked out on first use."""

import functools
import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType

from jpviz._analysis import findings
from jpviz._ir import Finding, Graph, Note, Overlay
from jpviz._ir.cache import cache_of
from jpviz._report import findings as rules
from jpviz._report import overlays


def _modules_of(package: ModuleType) -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(package.__path__))
    return [name for name in names if not name.startswith("_")]


KINDS = _modules_of(rules)
"""The kinds of finding. Each is a module with a function `find(graph)`."""
_OVERLAYS = _modules_of(overlays)
"""Each module's `overlay(graph)` gives None where it has nothing to say. A plain picture needs none
of them, so they load on first use."""


def _found(graph: Graph) -> Iterator[Finding]:
    for kind in KINDS:
        yield from importlib.import_module(f"{rules.__name__}.{kind}").find(graph)


class Facts:
    """Everything known about one graph, measured or derived."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._cache = cache_of(graph)  # The analyses last as long as this does.
        self._known: dict[str, Overlay | None] = {
            overlay.name: overlay for overlay in graph.overlays
        }

    def names(self) -> list[str]:
        return list(dict.fromkeys([*(overlay.name for overlay in self.graph.overlays), *_OVERLAYS]))

    def overlay(self, name: str) -> Overlay | None:
        if name not in self._known and name in _OVERLAYS:
            module = importlib.import_module(f"{overlays.__name__}.{name}")
            self._known[name] = module.overlay(self.graph)
        return self._known.get(name)

    def overlays(self) -> list[Overlay]:
        return [overlay for name in self.names() if (overlay := self.overlay(name)) is not None]

    @property
    def answer(self) -> Overlay | None:
        """What the program was measured for, and so what its picture shows unasked."""
        graph = self.graph
        measured = {
            "diff": graph.comparison, "time": graph.profile, "values": graph.run,
            "communication": graph.compiled,
        }  # fmt: skip
        shown = (self.overlay(name) for name, record in measured.items() if record is not None)
        return next(filter(None, shown), graph.overlays[-1] if graph.overlays else None)

    @functools.cached_property
    def findings(self) -> tuple[Finding, ...]:
        return (*self.graph.findings, *findings.find(self.graph), *_found(self.graph))

    @functools.cached_property
    def finding_marks(self) -> Overlay:
        notes: dict[str, Note] = {}
        for finding in self.findings:
            text = f"{finding.message}\n{finding.remedy}".strip()
            note = Note(text, finding.badge or finding.kind, "warning")
            if (known := notes.get(finding.place)) is not None:
                note = Note(f"{known.text}\n{note.text}", f"{known.badge}, {note.badge}", "warning")
            notes[finding.place] = note
        return Overlay("findings", "Findings", "", notes=notes)
