"""The method `cells`."""
