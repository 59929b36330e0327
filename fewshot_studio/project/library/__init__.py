"""Images into a project: scans, moved files and embeddings."""
