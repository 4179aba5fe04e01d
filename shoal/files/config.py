"""From SHOAL_STORAGE_URL to Django's settings for the storage."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

_S3_OPTIONS = {"endpoint": "endpoint_url", "region": "region_name"}


def storage_from_url(url: str, home: Path) -> dict[str, Any]:
    """s3://KEY:SECRET@BUCKET/PREFIX?endpoint=URL&region=NAME, of which only the bucket is needed; or file:///FOLDER."""
    parts = urlsplit(url)
    if not url or (parts.scheme == "file" and not parts.netloc and parts.path):
        folder = Path(unquote(parts.path)) if url else home / "files"
        return {"BACKEND": "shoal.files.folder.FolderStorage", "OPTIONS": {"location": folder}}
    if parts.scheme != "s3" or not parts.hostname:
        raise ValueError("SHOAL_STORAGE_URL must be s3://BUCKET/PREFIX or file:///FOLDER; write a / in a secret as %2F")
    if unknown := [name for name, _ in parse_qsl(parts.query) if name not in _S3_OPTIONS]:
        raise ValueError(f"SHOAL_STORAGE_URL has the option {unknown[0]!r}, but takes only endpoint and region")
    options = {_S3_OPTIONS[name]: value for name, value in parse_qsl(parts.query)}
    if parts.username:
        options |= {"access_key": unquote(parts.username), "secret_key": unquote(parts.password or "")}
    place = {"bucket_name": parts.hostname, "location": unquote(parts.path).strip("/")}
    return {"BACKEND": "shoal.files.bucket.BucketStorage", "OPTIONS": place | options}
