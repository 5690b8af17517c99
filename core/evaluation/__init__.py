"""Measuring models on held-out interactions, and tuning them on others."""
