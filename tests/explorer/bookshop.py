"""Names that break pages which take them for Markdown, HTML, numbers or formulas."""

AWKWARD = {
    "b0": "<img src=x onerror=alert(1)> href",
    "b1": "![x](http://x.invalid/x)",
    "b2": "M*A*S*H",
    "b3": "1917",
    "b4": "=1+1",
    "b5": "千と千尋の神隠し",
}
NAMES = AWKWARD | {"b6": "Twin", "b7": "Twin", "bare": "No facts", "cold": "Unread", "island": "Island"}
AUTHORS = ["</script><a href=http://x.invalid>{0}</a>", "*Star* $a$ :red[b]", "Cleo", "Dara", "Emil", "Fay"]
