"""Image features that the methods share."""
