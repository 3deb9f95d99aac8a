"""A `dot` command made from the Graphviz libraries in the pygraphviz wheel.

Run as a script: `python -S -P bundled_dot.py PYGRAPHVIZ_FOLDER [-K -T -G -N -E options]`, with
DOT on standard input. It starts once for each picture, so it imports next to nothing.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def load_graphviz(folder: str) -> "Any":
    if sys.platform == "win32":  # The package tells Windows where its libraries are.
        sys.path.append(folder + "/..")
        from pygraphviz import _graphviz

        return _graphviz
    sys.path.append(folder)
    return __import__("_graphviz")


def main(folder: str, options: list[str]) -> int:
    try:
        graphviz = load_graphviz(folder)
    except ImportError as error:
        print(f"Error: cannot load pygraphviz: {error}", file=sys.stderr)
        return 1
    chosen = {option[1]: option[2:].encode() for option in options}
    context = graphviz.gvContextWithBuiltins()

    # It may have been started ahead of its input: laying one word out loads the fonts meanwhile.
    word = graphviz.agopen(b"", graphviz.cvar.Agdirected, None)
    graphviz.agnode(word, b"word", 1)
    graphviz.gvLayout(context, word, b"dot")
    graphviz.gvFreeLayout(context, word)

    def apply(flag: str, target: "Any", kind: int) -> None:
        for option in options:
            if option.startswith(flag):
                name, equals, value = option[2:].encode().partition(b"=")
                graphviz.agattr(target, kind, name, value if equals else b"true")

    apply("-N", None, graphviz.AGNODE)  # Defaults for the graph about to be read.
    apply("-E", None, graphviz.AGEDGE)
    try:
        graph = graphviz.agread(sys.stdin.buffer, None)
    except ValueError:  # Graphviz has said why.
        return 1
    apply("-G", graph, graphviz.AGRAPH)
    if graphviz.gvLayout(context, graph, chosen["K"]):
        return 1
    return 1 if graphviz.gvRender(context, graph, chosen["T"], sys.stdout.buffer) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
