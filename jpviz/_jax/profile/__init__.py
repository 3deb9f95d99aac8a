"""Running a compiled function under JAX's profiler, and reading what the profiler wrote."""
