"""Chromium as the tests run it. Left as it comes, it takes more processor time than all that they check."""

from tests.explorer.harness import Visitor, give_token

_UNUSED = [
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI", "InitialWebUI"),  # the window's own pages
    *("SpareRendererForSitePerProcess", "RenderDocument"),
    *("AimEnabled", "HttpsUpgrades", "LensOverlay", "MediaRouter", "OptimizationHints", "PaintHolding"),  # Playwright's
]
FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    f"--disable-features={','.join(_UNUSED)}",
    # Streamlit's scripts are compiled once for all tabs, and no page lives long enough to gain by optimising them.
    "--process-per-site",
    "--js-flags=--no-flush-bytecode --max-opt=1",
]
# The graph's own transition is no ornament: it tells graph.js that the colours changed.
_STILL = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`*, ::before, ::after { animation: none !important; caret-color: transparent !important }
    :not(.kpar-graph) { transition: none !important }`);
  document.adoptedStyleSheets.push(sheet);
}"""
SCREEN = {"width": 1280, "height": 800}


def still(context):
    """With no GPU, every frame of an animation is drawn by the processor."""
    context.add_init_script(_STILL)
    return context


class Tabs:
    """Lends out visitors. A page loads in half the time in a tab that has held it before, and is a new session."""

    def __init__(self, context, address):
        self.context, self.address, self.spare = context, address, []

    def take(self):
        give_token(self.context, self.address)
        return self.spare.pop() if self.spare else Visitor(self.context, self.address)

    def give_back(self, visitor):
        """Returns the problems that it met."""
        visitor.page.goto("about:blank")
        visitor.page.set_viewport_size(SCREEN)
        self.spare.append(visitor)
        problems = visitor.problems.copy()
        visitor.problems.clear()
        return problems
