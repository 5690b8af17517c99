"""Stage 4: fitting a model, watched by validation."""
