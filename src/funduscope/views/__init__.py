"""One typed statement of a visit, which every page and export shows."""
