"""From stored trials to summaries, tests, verdicts and fronts."""
