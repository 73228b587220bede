"""Users' own code: found, identified, and carried to the workers."""
