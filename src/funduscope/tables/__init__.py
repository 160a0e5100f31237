"""Cells, headings and the matching of rows to files, for manifests, labels and predictions."""
