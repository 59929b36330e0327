"""The class panel, and the type-ahead that picks a class."""
