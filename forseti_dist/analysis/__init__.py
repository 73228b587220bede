"""From a table of results to summaries and tests."""
