"""From a data set, a learner and a strategy to the `Task` that they need."""
