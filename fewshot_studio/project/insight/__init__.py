"""What the labels and the pool say about each image."""
