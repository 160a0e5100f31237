"""Metrics, intervals, calibration and explanation scores."""
