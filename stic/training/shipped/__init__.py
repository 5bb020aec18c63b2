"""A module for each shipped model, whose `build` makes it from nothing."""
