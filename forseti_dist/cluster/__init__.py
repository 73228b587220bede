"""Running batches of work: in this process, on the caller's Ray, on a private one, or on a cluster.

This is the only package that imports Ray.
"""
