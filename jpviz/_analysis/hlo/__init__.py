"""Reading what XLA made of a program, with each instruction tied to its equation."""

from collections.abc import Sequence

from jpviz._analysis.hlo.buffers import buffers_and_copies
from jpviz._analysis.hlo.collectives import collectives
from jpviz._analysis.hlo.kernels import Placer
from jpviz._analysis.hlo.partitions import partitions
from jpviz._analysis.hlo.schedule import holds_kernels, launches
from jpviz._analysis.hlo.text import Module, parse
from jpviz._analysis.hlo.transfers import transfers
from jpviz._ir import Graph
from jpviz._ir.compiled import Compiled
from jpviz._ir.mesh import Mesh
from jpviz._ir.tags import TagReader


def tagged_module(graph: Graph, text: str) -> Module:
    """The module of a program that was compiled with the graph's tags."""
    module, reader = parse(text), TagReader(graph)
    for instruction in module.instructions():
        instruction.path = reader.path(instruction.op_name)
    return module


def compiled_facts(
    graph: Graph, module: Module, platform: str, meshes: Sequence[Mesh] = ()
) -> Compiled:
    """A module's transfers, kernels and buffers. `meshes` is for a program with several."""
    exchanges = collectives(graph, module, [*meshes, graph.mesh])
    placer, launched = Placer(graph, exchanges), launches(graph, module)
    kernels = (one for one in launched if not (holds_kernels(one) or one.opcode.endswith("-done")))
    buffers, copies = buffers_and_copies(launched, placer)
    return Compiled(
        platform,
        module.devices,
        transfers=tuple(transfers(graph, module, exchanges, platform)),
        kernels=tuple(map(placer.kernel, kernels)),
        buffers=buffers,
        copies=copies,
        partitions=partitions(graph, module),
    )
