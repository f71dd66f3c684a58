"""Models compared on all posts of later epochs."""
