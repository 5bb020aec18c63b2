"""A module for each command, which reads, calls and writes."""
