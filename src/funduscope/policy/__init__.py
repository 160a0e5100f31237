"""From facts to outcomes. It is all pure, and nothing outside it decides."""
