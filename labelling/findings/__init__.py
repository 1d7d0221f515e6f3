"""What a corpus holds, from a model's probabilities and people's labels, with honest intervals."""
