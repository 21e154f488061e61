"""From the text of cells to numbers, times and words."""
