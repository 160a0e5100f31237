"""Read a file, find the fundus, and map coordinates both ways."""
