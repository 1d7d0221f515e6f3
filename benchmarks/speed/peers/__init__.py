"""The same work done with other tools, each at its best. No module here imports the engine."""
