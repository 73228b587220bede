"""Running batches of work: in this process, on the caller's Ray, or on a private one.

This is the only package that imports Ray.
"""
