"""The titles of the Lab's pages, which its menu needs before the Lab is loaded."""

FAMILIES, PLAYGROUND = "Three families", "Playground"
SIDE_BY_SIDE, PROPERTIES = "Side by side", "Three properties"
