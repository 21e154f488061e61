"""What each column usually does: its form, level and cycles."""
