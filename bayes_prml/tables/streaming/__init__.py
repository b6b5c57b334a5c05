"""Tables that are too long to hold, read some rows at a time."""
