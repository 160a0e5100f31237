"""The models that the two papers compare themselves with."""
