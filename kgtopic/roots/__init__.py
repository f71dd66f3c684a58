"""Finding good roots for topic graphs: by words, and from labelled posts."""
