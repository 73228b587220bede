"""Handing a job to a cluster through the Ray Jobs API, and bringing its study home."""
