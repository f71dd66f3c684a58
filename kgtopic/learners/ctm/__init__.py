"""CTM, of Kulkarni, Leung and Haghighi: two transformers over several views of a post."""
