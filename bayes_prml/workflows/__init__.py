"""Fit, predict and compare on a user's table: everything the commands do, short of talking to a terminal."""
