"""Stage 3: networks that turn paths into scores."""
