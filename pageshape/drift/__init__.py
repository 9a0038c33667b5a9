"""Detectors of drift, and alerts about what they find."""
