"""The server of the review and chairside pages."""
