"""The OpenAPI page: Swagger UI, from files on this machine."""

from importlib.resources import files

from fastapi import APIRouter
from fastapi.responses import FileResponse, HTMLResponse, Response

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ontograft API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
</head>
<body>
<main id="api"></main>
<script src="docs/swagger-ui-bundle.js"></script>
<script src="docs/start.js"></script>
</body>
</html>
"""
_START = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#api", tryItOutEnabled: true});\n'
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'"
)

docs = APIRouter(prefix="/docs", include_in_schema=False)


@docs.get("")
def page() -> HTMLResponse:
    return HTMLResponse(_PAGE, headers={"content-security-policy": _POLICY})


@docs.get("/start.js")
def start() -> Response:
    return Response(_START, media_type="text/javascript")


@docs.get("/swagger-ui-bundle.js")
def script() -> FileResponse:
    return _bundled("swagger-ui-bundle.js")


@docs.get("/swagger-ui.css")
def style() -> FileResponse:
    return _bundled("swagger-ui.css")


def _bundled(name: str) -> FileResponse:
    return FileResponse(str(files("fastapi_offline") / "static" / name))
