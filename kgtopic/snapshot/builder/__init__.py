"""Compiling a dump's files into a snapshot."""
