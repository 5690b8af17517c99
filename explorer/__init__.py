"""The browser app. A page asks `core` and draws the answer."""
