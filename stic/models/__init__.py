"""The shipped models, and the recipes that rebuild them: ``python -m stic.models NAME``."""
