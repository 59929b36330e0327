"""Shows how the methods differ: on one episode, in a plane, and by three measured properties."""
