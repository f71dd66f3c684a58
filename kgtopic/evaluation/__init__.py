"""Scoring models across epochs, and the longitudinal study."""
