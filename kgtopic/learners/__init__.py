"""Classifiers: the polynomial SVMs of the paper, `durable`, its baselines, and CTM."""
