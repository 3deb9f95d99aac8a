"""What follows from a `Graph` alone, without JAX."""
