"""Each module has a `races(seed)` that yields its races, one shape after another."""
