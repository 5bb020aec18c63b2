"""Pictures, sheets, cines and plots."""
