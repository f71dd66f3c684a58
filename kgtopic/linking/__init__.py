"""Linking the mentions in posts to the entities of a snapshot."""
