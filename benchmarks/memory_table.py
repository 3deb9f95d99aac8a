"""`python -m benchmarks.memory_table`: the estimated peak beside XLA's, as in docs/memory.md."""

import jax

import jpviz
from jpviz._analysis.memory import xla_bytes
from jpviz._format import size
from tests.programs import models


def main() -> None:
    print(f"JAX {jax.__version__}, {jax.default_backend()}\n")
    print("| Model | `peak_bytes` | XLA | Ratio |\n|---|---|---|---|")
    for name, build in models.CASES.items():
        fn, args = build()
        program = jpviz.trace(fn, compiled=True)(*args)
        ours, xla = program.peak_bytes, xla_bytes(program._graph)
        print(f"| `{name}` | {size(ours)} | {size(xla)} | {ours / xla:.2f} |", flush=True)


if __name__ == "__main__":
    main()
