"""The three studies, their runner and their report."""
