"""Rows judged as they arrive, with the scores that a scan would give them."""
