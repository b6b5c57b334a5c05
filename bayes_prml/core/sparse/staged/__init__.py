"""The staged solver, whose time is linear in the rows. It sees them only through sums over blocks."""
