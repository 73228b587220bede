"""Jobs: what they may say, and reading them with every mistake located."""
