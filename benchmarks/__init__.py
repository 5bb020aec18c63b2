import os

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile its libraries afresh
