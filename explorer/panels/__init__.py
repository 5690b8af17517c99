"""The parts of pages, one question each."""
