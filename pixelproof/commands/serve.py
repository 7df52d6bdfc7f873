"""`pixelproof serve`."""

import socket
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Annotated, Any

import anyio
import uvicorn
from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.responses import HTMLResponse
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from pixelproof.commands.choose import choose_model
from pixelproof.core.console import say
from pixelproof.core.errors import UserError
from pixelproof.core.machine import CORES
from pixelproof.inference.classifier import Classifier, Prediction

_BYTES = {"type": "string", "format": "binary"}
_UPLOAD = {
    "application/octet-stream": {"schema": _BYTES},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _BYTES}}},
}


def create_app(model: Classifier, max_megabytes: int) -> FastAPI:
    app = FastAPI(title="pixelproof", version=model.about.name, docs_url=None, redoc_url=None)  # those pages need a CDN
    page = Path(__file__).with_name("serve.html").read_text(encoding="utf-8")
    cores = anyio.CapacityLimiter(CORES)  # more at once would be no quicker, and each decoded image takes memory

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Says that the server is up, and which model it runs."""
        about = model.about
        return {"status": "ok", "model": about.name, "dataset": Path(about.dataset).name, "classes": about.classes}

    @app.post(
        "/predict",
        response_model=Prediction,
        responses={400: {"description": "Not a readable image"}, 413: {"description": "Too large"}},
        openapi_extra={"requestBody": {"required": True, "content": _UPLOAD}},
    )
    async def predict(request: Request, top: Annotated[int, Query(ge=1)] = 5) -> dict[str, Any]:
        """Labels one image, sent as the body or as a form's file."""
        image = await _upload(request, max_megabytes)
        answer = await anyio.to_thread.run_sync(lambda: model.predict(image), limiter=cores)
        if answer.error:
            raise HTTPException(400, f"The upload is {answer.error}.")
        return vars(answer.with_top(top))

    return app


async def _upload(request: Request, max_megabytes: int) -> bytes:
    async def limited() -> AsyncGenerator[bytes, None]:
        size, declared = 0, int(request.headers.get("content-length", 0))
        async for chunk in request.stream():
            size += len(chunk)
            if max(size, declared) > max_megabytes * 10**6:
                raise HTTPException(413, f"The upload is over the limit of {max_megabytes} MB.")
            yield chunk

    try:
        if not request.headers.get("content-type", "").startswith("multipart/form-data"):
            return b"".join([chunk async for chunk in limited()])
        form = await MultiPartParser(request.headers, limited(), max_files=1).parse()
        images = [await part.read() for part in form.values() if isinstance(part, UploadFile)]
        await form.close()
        return images[0]
    except (MultiPartException, ClientDisconnect, IndexError, ValueError):
        raise HTTPException(400, "Send one image, as the body or as a form's file.") from None


def serve_model(reference: str | None, host: str, port: int, max_megabytes: int) -> None:
    model = choose_model(reference)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    say(f"Model: {model}\nOpen http://{host}:{port}  (Ctrl-C stops it)")
    uvicorn.Server(uvicorn.Config(create_app(model, max_megabytes), log_level="warning")).run([listener])
