"""A job's `explain` section: planned as keyed pieces, computed by workers, and tabulated from the store."""
