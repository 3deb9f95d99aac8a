"""Where a value comes from, looked up without a search."""

from jpviz._ir import Graph


class Links:
    """A body is indexed when it is first asked about."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._makers: dict[int, dict[int, int]] = {}
        self._inputs: dict[int, dict[int, int]] = {}

    def maker(self, body: int, value: int) -> int | None:
        """The index of the operation whose result it is."""
        if body not in self._makers:
            ops = enumerate(self._graph.bodies[body].ops)
            self._makers[body] = {result: at for at, op in ops for result in op.results}
        return self._makers[body].get(value)

    def position(self, body: int, value: int) -> int | None:
        """Which of the body's inputs it is."""
        if body not in self._inputs:
            self._inputs[body] = {v: at for at, v in enumerate(self._graph.bodies[body].inputs)}
        return self._inputs[body].get(value)
