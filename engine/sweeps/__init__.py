"""From a sweep's settings to the runs that are still to do, and what they need."""
