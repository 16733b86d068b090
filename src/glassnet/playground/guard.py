"""Keeps other web sites out of the playground, and other sites' content out of its page."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class SameOriginOnly:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        origin, is_socket = headers.get("origin"), scope["type"] == "websocket"
        app = self.app
        # A browser leaves the origin out when it opens a page, but never for a WebSocket.
        if origin != f"http://{headers.get('host')}" and (is_socket or origin is not None):
            refusal = PlainTextResponse("The playground answers only its own page.", 403)
            app = WebSocketClose() if is_socket else refusal
        await app(scope, receive, send_with_headers)
