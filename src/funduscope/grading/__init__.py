"""Bundles, the runtime, the gate, decisions and their roll-up."""
