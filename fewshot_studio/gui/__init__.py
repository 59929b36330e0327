"""The window. The only package that imports Qt; heavy work runs in its worker processes."""
