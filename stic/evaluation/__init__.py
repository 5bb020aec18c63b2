"""Scores against labels, their intervals, and the STIC paper's experiment."""
