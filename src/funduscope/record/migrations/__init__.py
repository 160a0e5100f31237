"""Earlier formats of a results folder. Nothing outside this package knows them."""
