"""The Map tab: every image as a point."""
