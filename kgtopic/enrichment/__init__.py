"""Filling in what posts point to: the titles of their links, and what their images show."""
