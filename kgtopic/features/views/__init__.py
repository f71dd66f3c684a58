"""Views: the families of features that are counted in posts."""
