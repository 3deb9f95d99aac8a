"""From a function and its arguments to a `Graph`, with the names that the source gives."""
