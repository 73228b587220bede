"""Getting pending trials run on a pool, whatever some of them do to their workers."""
