"""The local page on which a person confirms or overrules results."""
