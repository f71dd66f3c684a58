"""From posts to features: views, encoders, vocabularies, topic weights, SFF and SFG."""
