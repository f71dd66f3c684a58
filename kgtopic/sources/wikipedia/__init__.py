"""Wikipedia: its XML dumps, and the facts that DBpedia would extract from them."""
