"""The browser app. A page asks `core` and draws the answer."""

import os

# Read when torch loads, in the server and in the processes that it starts. Idle OpenMP threads would otherwise
# spin, and starve the browser and other visitors.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
