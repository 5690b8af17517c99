"""A visitor without a browser, who speaks Streamlit's protocol and keeps every byte that the server sends."""

import html
import json
import re
import socket
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

_PATIENCE = 120  # seconds
OWNERS = {}  # by a server's address, the cookies that its token earns


@dataclass
class Page:
    """The elements that one run left standing, in their order on the page."""

    elements: list

    def of(self, kind):
        return [getattr(element, kind) for element in self.elements if element.WhichOneof("type") == kind]

    @property
    def text(self):
        return html.unescape(re.sub("<[^>]*>", "", "\n".join(each.body for each in self.of("html"))))

    @property
    def notices(self):
        return [each.body for each in self.of("html") if '<p class="kpar-notice"' in each.body]

    def column(self, key, title):
        """The numbers that a table is given under a title."""
        (table,) = (json.loads(each.json) for each in self.of("bidi_component") if each.id.endswith(f"-{key}"))
        return next(column["values"] for column in table["columns"] if column["title"] == title)

    @property
    def buttons(self):
        return [button.label for button in self.of("button")]

    @property
    def datasets(self):
        return next(list(box.options) for box in self.of("selectbox") if box.label == "Dataset")


class Caller:
    """One session. The socket always goes to `address`: `host` is only the name that the request gives."""

    def __init__(self, address, host=None, headers=None, guest=False):
        cookies = "; ".join(map("=".join, OWNERS.get(address, {}).items()))
        self.address, self.received, self.session = address, b"", None
        place = urlsplit(address)
        self._connection = connect(
            f"ws://{host or place.netloc}/_stcore/stream",
            sock=socket.create_connection((place.hostname, place.port)),
            additional_headers=({"Cookie": cookies} if cookies and not guest else {}) | (headers or {}),
            max_size=None,
            open_timeout=_PATIENCE,
            ping_interval=None,
        )

    def __enter__(self):
        self._connection.__enter__()
        return self

    def __exit__(self, *error):
        self._connection.__exit__(*error)

    def open(self, path="", **view):
        """`received` then holds what was sent in answer."""
        elements, frames = {}, []
        self.send(rerun_script={"page_name": path, "query_string": urlencode(view, doseq=True)})
        while True:
            frames.append(self._connection.recv(_PATIENCE))
            message = ForwardMsg.FromString(frames[-1])
            if message.HasField("new_session"):
                self.session, elements = message.new_session, {}
            elif message.delta.HasField("new_element"):
                elements[tuple(message.metadata.delta_path)] = message.delta.new_element
            elif message.HasField("script_finished") and message.script_finished != message.FINISHED_EARLY_FOR_RERUN:
                self.received = b"".join(frames)
                return Page([elements[place] for place in sorted(elements)])

    def send(self, **request):
        self._connection.send(BackMsg(**request).SerializeToString())

    def upload(self):
        """The status that the server gives a small file, sent as a browser's uploader would send it."""
        with direct() as client:
            token = client.get(f"{self.address}/_stcore/health").cookies["_streamlit_xsrf"]
            url = f"{self.address}/_stcore/upload_file/{self.session.initialize.session_id}/file"
            return client.put(url, files={"file": ("a.csv", b"a,b")}, headers={"X-Xsrftoken": token}).status_code


def direct():
    """An HTTP client that no proxy in the environment can send elsewhere."""
    client = requests.Session()
    client.trust_env = False
    return client
