"""A results folder: grade files into it, and keep its results and reviews."""
