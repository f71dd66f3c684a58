"""Labels from hashtags and keywords."""
