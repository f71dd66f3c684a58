"""`durable`, the default learner: a linear model for each view, and their weighted sum."""
