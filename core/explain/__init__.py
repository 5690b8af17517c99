"""Stage 5: questions put to a trained model."""
