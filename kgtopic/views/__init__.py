"""Views: the families of features that posts are seen through."""
