"""The Sort view: a virtual grid of tiles, its order and its filters."""
