"""What the window draws of a project: the grid, the map, and why an image got its class."""
