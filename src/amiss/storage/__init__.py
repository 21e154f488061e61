"""Files that amiss writes: whole or not at all."""
