"""Finding strategies and learners by name, built in or a user's own."""
