"""The current image and the evidence for its class."""
