"""Stage 2: the graph on a device, and the ways of finding paths in it."""
