"""From a profiler's events to the time of each kernel and operation."""
