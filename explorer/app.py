"""The pages. server.py serves them: start it with `kpar explore`."""

import sys
from pathlib import Path

# Streamlit puts only this file's folder on the path, which is not enough in a checkout that is not installed.
if (root := str(Path(__file__).resolve().parents[1])) not in sys.path:
    sys.path.insert(0, root)

import streamlit as st

from explorer import shell

PAGES = [
    st.Page("screens/user.py", title="User", icon=":material/person:", default=True),
    st.Page("screens/item.py", title="Item", icon=":material/category:"),
    st.Page("screens/attribution.py", title="Attribution", icon=":material/balance:"),
    st.Page("screens/lab.py", title="Cold-item lab", icon=":material/science:"),
    st.Page("screens/overview.py", title="Overview", icon=":material/monitoring:"),
    st.Page("screens/evaluation.py", title="Evaluation", icon=":material/leaderboard:"),
    st.Page("screens/data.py", title="Data", icon=":material/upload_file:"),
]

shell.run(PAGES)
