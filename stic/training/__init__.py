"""Trainers, which learn from a lab's labels, and the recipes of the shipped models."""
