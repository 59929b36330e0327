"""Fields, units, tags, notes and counts in the window. Each is hidden until it is used."""
