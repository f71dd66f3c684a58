"""The one report: a self-contained page of tables and charts."""
