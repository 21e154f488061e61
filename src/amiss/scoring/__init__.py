"""The one path from cells to scores and p-values, and its use on a whole recording."""
