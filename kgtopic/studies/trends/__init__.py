"""Each topic's share of the posts over time."""
