"""The Lab tab: how the methods differ."""
