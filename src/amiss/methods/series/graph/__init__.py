"""The method `graph`: series that normally move together, and the one that stops."""
