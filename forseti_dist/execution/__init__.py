"""A study's work: its trials and explanations, from what is pending to what is stored."""
