"""The estimated peak beside what XLA's GPU compiler reserves, as in docs/memory.md.

    python -m benchmarks.memory_table [--record TARGET]

`--record` compiles each program anew and rewrites the figures that the tests use. It needs no GPU,
only JAX's CUDA plugin and `nvidia-cuda-nvcc-cu12`. TARGET is XLA's description of an H100:
`xla/backends/gpu/target_config/specs/h100_sxm.txtpb` in its repository.
"""

import argparse
import json
from pathlib import Path

import jax
from jax.experimental import topologies

import jpviz
from benchmarks.harness import ROOT
from jpviz._format import size
from jpviz._ir.compiled import XlaMemory
from tests.programs.training import VERSIONS

FIGURES = ROOT / "tests" / "analysis" / "h100_bytes.json"


def record(target: Path) -> None:
    description = target.read_text()
    gpus = topologies.get_topology_desc(
        platform="cuda", target_config=description, topology="1x1x4"
    ).devices
    figures = {}
    for name in sorted(VERSIONS):
        fn, args = VERSIONS[name](gpus)
        options = {"xla_gpu_autotune_level": 0}  # Autotuning would need a device.
        sizes = fn.lower(*args).compile(compiler_options=options).memory_analysis()
        parts = ("argument", "output", "temp", "alias")
        figures[name] = XlaMemory(
            *(getattr(sizes, f"{p}_size_in_bytes") for p in parts)
        ).total_bytes
    FIGURES.write_text(json.dumps(figures, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, metavar="TARGET")
    target = parser.parse_args().record
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 4)
    if target is not None:
        record(target)
    print("| Program | Estimate | XLA | Ratio |\n|---|---|---|---|")
    for name, xla in json.loads(FIGURES.read_text()).items():
        fn, args = VERSIONS[name](jax.devices())
        totals = jpviz.trace(fn)(*args).totals
        ours = totals.get("peak_bytes_per_device", totals["peak_bytes"])
        print(f"| {name} | {size(ours)} | {size(xla)} | {ours / xla:.2f} |", flush=True)


if __name__ == "__main__":
    main()
