"""Each module has a `benchmarks(seed)` that yields its benchmarks, one shape after another."""
