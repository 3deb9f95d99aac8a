"""One module for each kind of finding, with its `find(graph)`."""
