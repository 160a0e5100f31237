"""Networks, their losses, and the registry that names them."""
