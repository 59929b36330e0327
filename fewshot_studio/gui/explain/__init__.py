"""Drawings of why a method answered as it did."""
