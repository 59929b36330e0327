"""Labels in and out, in the window."""
