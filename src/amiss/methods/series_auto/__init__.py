"""The method `forecast`."""
