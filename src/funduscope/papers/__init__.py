"""The papers' tables, as recipes with the published figures beside them."""
