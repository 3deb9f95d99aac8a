"""Remake recordings/: what XLA's GPU compiler makes of `programs` for an H100. No GPU is needed.

    pip install jax==0.10.2 jax-cuda12-plugin==0.10.2 jax-cuda12-pjrt==0.10.2 nvidia-cuda-nvcc-cu12
    export JAX_PLATFORMS=cpu JPVIZ_GPU_SPEC=h100_sxm.txtpb
    python -m tests.parallel.record_gpu

The description of the GPU is in XLA's repository, under xla/backends/gpu/target_config/specs/. With
the same settings, test_gpu.py also checks `compiled=True` against that compiler.
"""

import gzip
import os
from pathlib import Path

import jax
from jax.experimental import topologies

from tests.parallel import programs

RECORDINGS = Path(__file__).with_name("recordings")
SPEC = os.environ.get("JPVIZ_GPU_SPEC")
VERSIONS = {
    **{one.__name__: (one, {}) for one in programs.SHARDED + programs.ONE_DEVICE},
    **{
        f"{one.__name__}_cublas": (one, {"xla_gpu_enable_triton_gemm": False})
        for one in programs.WITH_CUBLAS
    },
}


def for_gpu(name):
    """The jitted function and its shapes, on devices that can only be compiled for."""
    program, options = VERSIONS[name]
    spec = Path(SPEC).read_text()
    topology = topologies.get_topology_desc(platform="cuda", target_config=spec, topology="1x1x4")
    # Autotuning times kernels on a device.
    return *program(topology.devices), {"xla_gpu_autotune_level": 0, **options}


def recorded(name):
    return gzip.decompress((RECORDINGS / f"{name}.hlo.gz").read_bytes()).decode()


def main():
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    for name in VERSIONS:
        jitted, shapes, options = for_gpu(name)
        text = jitted.lower(*shapes).compile(compiler_options=options).as_text()
        (RECORDINGS / f"{name}.hlo.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
