"""Compiling a traced function so that each of XLA's instructions names its equation."""

from jpviz._jax.hlo.executable import Executable, compile_tagged

__all__ = ["Executable", "compile_tagged"]
