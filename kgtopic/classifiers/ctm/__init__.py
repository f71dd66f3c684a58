"""CTM, of Kulkarni, Leung and Haghighi: two fine-tuned transformers over several views of a post."""
