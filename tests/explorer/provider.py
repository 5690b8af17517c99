"""A small OpenID Connect provider on loopback, which logs in whoever the test says."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT = "explorer"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            query = dict(parse_qsl(url.query))
            provider.nonce = query["nonce"]
            self.send_response(302)
            self.send_header("Location", f"{query['redirect_uri']}?{urlencode({'code': 'c', 'state': query['state']})}")
            self.end_headers()
        elif url.path == "/keys":
            self._answer({"keys": [provider.key.as_dict(private=False)]})
        else:
            paths = {
                "issuer": "",
                "authorization_endpoint": "/authorize",
                "token_endpoint": "/token",
                "jwks_uri": "/keys",
            }
            self._answer({name: provider.address + path for name, path in paths.items()})

    def do_POST(self):
        provider, now = self.server, int(time.time())
        self.rfile.read(int(self.headers["Content-Length"]))
        claims = {"iss": provider.address, "aud": CLIENT, "sub": "1", "iat": now, "exp": now + 600}
        token = jwt.encode(
            {"alg": "RS256", "kid": "1"}, claims | {"nonce": provider.nonce} | provider.user, provider.key
        )
        self._answer({"access_token": "a", "token_type": "Bearer", "id_token": token})

    def _answer(self, content):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@contextmanager
def providing():
    """Set `user` on what this yields to the claims of the next login. `secrets` points an explorer at it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as provider:
        provider.address = f"http://127.0.0.1:{provider.server_port}"
        provider.key = RSAKey.generate_key(2048, {"kid": "1"})
        provider.secrets = f"""
            [auth]
            redirect_uri = "http://127.0.0.1:{{port}}/oauth2callback"
            cookie_secret = "only for this test, and long enough to sign with"
            client_id = "{CLIENT}"
            client_secret = "unchecked"
            server_metadata_url = "{provider.address}/.well-known/openid-configuration"
        """
        threading.Thread(target=provider.serve_forever, args=(0.05,), daemon=True).start()
        yield provider
        provider.shutdown()
