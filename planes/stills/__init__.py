"""Which standard view a 2D picture shows."""
