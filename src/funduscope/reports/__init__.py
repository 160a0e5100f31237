"""Pages, pictures and plots."""
