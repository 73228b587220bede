"""A study's model or selection, fitted once more on all rows."""
