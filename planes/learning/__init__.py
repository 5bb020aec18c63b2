"""What the networks share for training."""
