"""Each module turns some of a study's or an audit's tables into sentences, figures and tables."""
