"""From scores to p-values and a verdict. Nothing here fits a method."""
