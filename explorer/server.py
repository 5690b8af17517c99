"""What `kpar explore` and the Procfile run: the app, behind a gate for requests that never reach a page."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

# Streamlit puts only this file's folder on the path, which is not enough in a checkout that is not installed.
if (root := str(Path(__file__).resolve().parents[1])) not in sys.path:
    sys.path.insert(0, root)

import tomllib

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.cli_util import open_browser

from explorer import access
from explorer.library import training


def _gate(app: ASGIApp) -> ASGIApp:
    async def gated(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] == "websocket" and _is_from_another_site(Headers(scope=scope)):
            answer = WebSocketClose(1008)
        elif scope.get("method") == "PUT" and not access.may_upload(scope["path"].rpartition("/")[0].split("/")[-1]):
            answer = PlainTextResponse("This visitor may not upload.", 403)
        await answer(scope, receive, send)

    return gated


def _is_from_another_site(headers: Headers) -> bool:
    """Streamlit would let in any page on localhost, and look up this machine's public address to judge the rest."""
    origin = headers.get("origin")
    if origin is None or origin in st.get_option("server.corsAllowedOrigins"):
        return False
    return urlsplit(origin).netloc != headers.get("host")


@asynccontextmanager
async def _starting(_: st.App) -> AsyncIterator[None]:
    if not os.environ.get("KPAR_MODEL"):
        training.start_sample()
    if not st.get_option("server.headless"):
        open_browser(f"http://{st.get_option('browser.serverAddress')}:{st.get_option('server.port')}")
    yield


app = st.App(
    Path(__file__).with_name("app.py").resolve(),
    secrets=tomllib.loads(os.environ.get("KPAR_SECRETS", "")) or None,
    lifespan=_starting,
    middleware=[Middleware(_gate)],
)
