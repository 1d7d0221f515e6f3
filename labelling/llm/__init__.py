"""A language model as a teacher."""
