"""The arrays that `keep=` asks for.

The function is traced once more while `marking` binds an identity primitive (`marker`) to each
value that is wanted. JAX's own transformations then carry the marker along: vmap tells it of its
lanes, and grad puts another on the gradient. `selection` says which markers belong to which name,
and `stacking` gathers their values while the program runs.
"""
