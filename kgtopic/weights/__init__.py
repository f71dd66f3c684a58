"""Topic graphs, the weights that they give to features, and SFF and SFG."""
