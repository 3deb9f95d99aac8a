"""What XLA makes of a traced function, with each instruction tied to its equation.

    executable = compile_tagged(traced)    # Compiles; runs nothing.
    executable.compiled                    # jax.stages.Compiled: flat inputs to flat outputs.
    module = executable.module()           # Parses the compiled text: call it once.
    for instruction in module.instructions():
        instruction.opcode, instruction.attributes.get("replica_groups"), instruction.path

`path` is a path of `traced.graph`, or None for what XLA made up. Follow `instruction.called` from
`module.computations[module.entry]` to see what a loop or a fusion holds.
"""

from jpviz._jax.hlo.executable import Executable, compile_tagged
from jpviz._jax.hlo.hlo import Computation, Instruction, Module, parse

__all__ = ["Computation", "Executable", "Instruction", "Module", "compile_tagged", "parse"]
