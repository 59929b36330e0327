"""The window's worker processes: progress, cancel and errors. Nothing here knows of Qt."""
