"""Label files, their audit, and splits."""
