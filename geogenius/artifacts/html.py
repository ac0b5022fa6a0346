"""Detection of a login, consent or error page that a server sent instead of a file."""

import html
import re
from pathlib import Path

from geogenius.errors import ArtifactError

HTML_PREFIX_BYTES = 2**18
"""The number of leading bytes of a body that are searched for the page's title."""

_MAX_TITLE_LENGTH = 120
# Content-Type is unreliable: servers also label data as text/html, and pages as application/octet-stream.
_HTML_START = re.compile(
    r"(?>\s|<\?xml[^>]*>|<!--.*?-->)*+"
    r"<(!doctype\s+html|html|head|body|title|meta|link|script|style|iframe|form|center|table|div|h\d|br|[abp])[\s/>]",
    re.IGNORECASE | re.DOTALL,
)
_TITLE = re.compile(r"<title[^<>]*>([^<]*)", re.IGNORECASE)


def reject_html_page(path: Path, origin: str = "its url", content_type: str | None = None) -> None:
    """Raise `ArtifactError` if the file at `path`, which came from `origin`, is an HTML page."""
    with path.open("rb") as file:
        text = file.read(HTML_PREFIX_BYTES).decode("utf-8-sig", "replace")
    if not _HTML_START.match(text):
        return
    match = _TITLE.search(text)
    title = " ".join(html.unescape(match[1]).split())[:_MAX_TITLE_LENGTH] if match else ""
    details = [f"content type {content_type!r}"] if content_type else []
    details.append(f"title {title!r}" if title else "no title")
    raise ArtifactError(
        f"{origin} returned an HTML page ({', '.join(details)}) instead of the file. Use the file's direct URL. If it "
        "requires a login or consent, give the host's credentials in the netrc file, or download the file in a "
        "browser and supply it."
    )
