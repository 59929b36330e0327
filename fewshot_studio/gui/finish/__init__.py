"""The way to a bound: its terms, how far it is, and the ending."""
