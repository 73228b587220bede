"""The fair tree and forest."""
