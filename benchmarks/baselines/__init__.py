"""The same work, put together from the libraries that a researcher would otherwise use."""
