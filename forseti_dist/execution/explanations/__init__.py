"""A job's `explain` section, planned as keyed tasks and computed by workers."""
