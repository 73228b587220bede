"""Getting work done: in batches, on workers, within limits, and again if it is lost."""
