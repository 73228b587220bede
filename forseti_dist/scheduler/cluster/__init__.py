"""Pools on Ray: the caller's, a private one, or a cluster. This is the only package that imports it."""
