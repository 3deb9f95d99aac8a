"""Colours. Each meaning also has a shape, a stroke or a word, so none rests on colour alone."""

from collections.abc import Mapping
from typing import NamedTuple

MARKS = ("alert", "removed", "added", "changed", "warning", "path")
"""The strongest first."""
HEAT = tuple(f"heat{step}" for step in range(6))
"""The fills for a share of an amount, the smallest first."""
CATEGORIES = tuple(f"category{number}" for number in range(8))


class Look(NamedTuple):
    line: str
    fill: str
    frame_line: str
    """The outline and fill of the frame that it opens to."""
    frame_fill: str


class Theme(NamedTuple):
    paper: str
    ink: str
    dim: str
    looks: Mapping[str, Look]
    edges: Mapping[str, str]
    marks: Mapping[str, str]
    fills: Mapping[str, str]
    """Those of overlays. Each can carry text in `ink`."""


def _fills(heat: str, categories: str, unpainted: str, unknown: str) -> dict[str, str]:
    colours = (*heat.split(), *categories.split(), unpainted, unknown)
    return dict(zip((*HEAT, *CATEGORIES, "unpainted", "unknown"), colours, strict=True))


_LIGHT = Theme(
    paper="#ffffff",
    ink="#0f172a",
    dim="#475569",
    looks={
        "input": Look("#0f766e", "#ccfbf1", "#cbd5e1", "#f8fafc"),
        "output": Look("#b45309", "#fef3c7", "#cbd5e1", "#f8fafc"),
        "const": Look("#64748b", "#e2e8f0", "#cbd5e1", "#f8fafc"),
        "literal": Look("#cbd5e1", "#f8fafc", "#cbd5e1", "#f8fafc"),
        "op": Look("#94a3b8", "#ffffff", "#cbd5e1", "#fdfdfe"),
        "library": Look("#b6c2d2", "#f1f5f9", "#cbd5e1", "#fcfcfd"),
        "port": Look("#8b5cf6", "#ede9fe", "#cbd5e1", "#f8fafc"),
        "group": Look("#2563eb", "#dbeafe", "#93c5fd", "#f5f9ff"),
        "part": Look("#64748b", "#f1f5f9", "#cbd5e1", "#f8fafc"),
        "control": Look("#7c3aed", "#ede9fe", "#a78bfa", "#faf8ff"),
        "branch": Look("#7c3aed", "#ede9fe", "#c4b5fd", "#ffffff"),
        "backward": Look("#be185d", "#fce7f3", "#f9a8d4", "#fff7fb"),
        "recompute": Look("#c2410c", "#ffedd5", "#fdba74", "#fffbf5"),
        "collective": Look("#c2410c", "#fed7aa", "#cbd5e1", "#f8fafc"),
        "effect": Look("#4d7c0f", "#ecfccb", "#cbd5e1", "#f8fafc"),
    },
    edges={
        "data": "#64748b",
        "carry": "#7c3aed",
        "control": "#7c3aed",
        "effect": "#4d7c0f",
        "backward": "#be185d",
        "tag": "#a8b3c4",
        "path": "#dc2626",
    },
    marks={
        "alert": "#dc2626",
        "removed": "#dc2626",
        "added": "#15803d",
        "changed": "#b45309",
        "warning": "#b45309",
        "path": "#dc2626",
    },
    fills=_fills(
        "#fffbeb #fef0c3 #fddc8f #fdbe63 #fb9a4b #f4743b",
        "#bfdbfe #fed7aa #a7f3d0 #fbcfe8 #fef08a #ddd6fe #a5f3fc #d6d3d1",
        "#ffffff",
        "#e5e7eb",
    ),
)
_DARK = Theme(
    paper="#0f172a",
    ink="#f1f5f9",
    dim="#b6c2d2",
    looks={
        "input": Look("#2dd4bf", "#134e4a", "#475569", "#141c2b"),
        "output": Look("#fbbf24", "#59340f", "#475569", "#141c2b"),
        "const": Look("#94a3b8", "#334155", "#475569", "#141c2b"),
        "literal": Look("#475569", "#1e293b", "#475569", "#141c2b"),
        "op": Look("#7c8aa0", "#1b2536", "#475569", "#141c2b"),
        "library": Look("#56647a", "#273244", "#3d4a5e", "#131a28"),
        "port": Look("#a78bfa", "#3b2a72", "#475569", "#141c2b"),
        "group": Look("#60a5fa", "#1e3a6e", "#35588f", "#121f38"),
        "part": Look("#94a3b8", "#273244", "#475569", "#141c2b"),
        "control": Look("#a78bfa", "#3b2a72", "#7c62c9", "#1a1733"),
        "branch": Look("#a78bfa", "#3b2a72", "#5b4a99", "#0f172a"),
        "backward": Look("#f472b6", "#5c1a3c", "#8f3563", "#251426"),
        "recompute": Look("#fb923c", "#5c2a10", "#94552a", "#251a16"),
        "collective": Look("#fb923c", "#7c2d12", "#475569", "#141c2b"),
        "effect": Look("#a3e635", "#2f4a12", "#475569", "#141c2b"),
    },
    edges={
        "data": "#94a3b8",
        "carry": "#a78bfa",
        "control": "#a78bfa",
        "effect": "#a3e635",
        "backward": "#f472b6",
        "tag": "#64748b",
        "path": "#f87171",
    },
    marks={
        "alert": "#f87171",
        "removed": "#f87171",
        "added": "#4ade80",
        "changed": "#fbbf24",
        "warning": "#fbbf24",
        "path": "#f87171",
    },
    fills=_fills(
        "#2a2620 #42341c #5f4216 #7f4a12 #9f4a10 #b93c0c",
        "#1e40af #9a3412 #065f46 #9d174d #715410 #5b21b6 #155e75 #57534e",
        "#1b2536",
        "#374151",
    ),
)
_PRINT = Theme(
    paper="#ffffff",
    ink="#000000",
    dim="#333333",
    looks={
        "input": Look("#222222", "#e8e8e8", "#bbbbbb", "#fafafa"),
        "output": Look("#000000", "#d4d4d4", "#bbbbbb", "#fafafa"),
        "const": Look("#666666", "#f0f0f0", "#bbbbbb", "#fafafa"),
        "literal": Look("#bbbbbb", "#ffffff", "#bbbbbb", "#fafafa"),
        "op": Look("#555555", "#ffffff", "#bbbbbb", "#ffffff"),
        "library": Look("#999999", "#f2f2f2", "#bbbbbb", "#fdfdfd"),
        "port": Look("#555555", "#ededed", "#bbbbbb", "#fafafa"),
        "group": Look("#222222", "#f4f4f4", "#888888", "#fbfbfb"),
        "part": Look("#666666", "#f7f7f7", "#bbbbbb", "#fafafa"),
        "control": Look("#222222", "#e4e4e4", "#444444", "#f6f6f6"),
        "branch": Look("#444444", "#ededed", "#999999", "#ffffff"),
        "backward": Look("#222222", "#dcdcdc", "#888888", "#f1f1f1"),
        "recompute": Look("#222222", "#e8e8e8", "#888888", "#f6f6f6"),
        "collective": Look("#000000", "#cccccc", "#bbbbbb", "#fafafa"),
        "effect": Look("#444444", "#eaeaea", "#bbbbbb", "#fafafa"),
    },
    edges={
        "data": "#444444",
        "carry": "#444444",
        "control": "#444444",
        "effect": "#444444",
        "backward": "#000000",
        "tag": "#999999",
        "path": "#000000",
    },
    marks={
        "alert": "#000000",
        "removed": "#000000",
        "added": "#000000",
        "changed": "#000000",
        "warning": "#000000",
        "path": "#000000",
    },
    fills=_fills(
        "#fafafa #ededed #dddddd #c8c8c8 #b0b0b0 #989898",
        "#f0f0f0 #cccccc #e0e0e0 #b4b4b4 #f8f8f8 #d6d6d6 #c0c0c0 #a8a8a8",
        "#ffffff",
        "#e6e6e6",
    ),
)
THEMES = {"light": _LIGHT, "dark": _DARK, "print": _PRINT}
