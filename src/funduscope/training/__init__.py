"""Train a registered model on Lightning and export it as a bundle."""
