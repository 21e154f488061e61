"""Contributions to reasons, events and the plain-data summary that every report draws on."""
