"""What is this user recommended, and why?"""

from explorer import sidebar, state
from explorer.widgets import text
from explorer.widgets.picker import picker
from explorer.widgets.table import table

model = sidebar.model()
text.title("User", "What is this person recommended, and why?")
user = state.known_one(model, "user", "user") or model.search("user")["id"][0]
picker(model, "user", "User", "user", lambda key: state.update(user=key), user)
table(model.recommend(user), "recommendations", title="Top 10")
