"""This benchmark reads only its two pinned files."""

SAMPLES = []
