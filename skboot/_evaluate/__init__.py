"""Wire the stages together for each kind of evidence: test sets, refits and split scores."""
