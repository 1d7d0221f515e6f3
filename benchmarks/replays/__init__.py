"""Published labels played through the labelling commands, to check what those report."""
