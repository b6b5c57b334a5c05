"""Judging a model on rows that it has not seen: the splits, the scores, and each input's importance."""
