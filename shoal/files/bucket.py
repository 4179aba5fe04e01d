"""File storage in an S3 bucket."""

import io
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from botocore.config import Config
from botocore.exceptions import ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

_IN_ONE_REQUEST = 1 << 20


class BucketStorage(S3Storage):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        config = Config(
            connect_timeout=5,
            read_timeout=60,
            retries={"mode": "standard", "total_max_attempts": 2},
            max_pool_connections=50,
            # Files are named by their digests already, and not every S3 server knows Amazon's newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            s3={"addressing_style": "path" if options.get("endpoint_url") else "auto"},
        )
        if options.get("access_key"):
            # django-storages would add the environment's session token, which belongs to another key.
            options["security_token"] = None
        super().__init__(client_config=config, **options)

    @cached_property
    def connection(self) -> Any:
        """One for all threads. Each request has a thread of its own, and making a connection is slow."""
        return super().connection

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        # django-storages would download all of a file, into memory, before its first byte could be read.
        stream = _Stream(self.connection.meta.client, self.bucket_name, self._normalize_name(name))
        return File(io.BufferedReader(stream, 1 << 20), name)

    def _save(self, name: str, content: "File[bytes]") -> str:
        if content.size > _IN_ONE_REQUEST:
            return str(super()._save(name, content))
        # boto3's managed upload starts threads, which for a small file cost more than the request.
        self.connection.meta.client.put_object(Body=content.read(), **self._place(name))
        return name

    def walk(self) -> Iterator[tuple[str, int, float]]:
        prefix = f"{self.location}/" if self.location else ""
        pages = self.connection.meta.client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=self.bucket_name, Prefix=prefix):
            for each in page.get("Contents", ()):
                if not each["Key"].endswith("/"):  # Some servers list folders too.
                    yield each["Key"].removeprefix(prefix), each["Size"], each["LastModified"].timestamp()

    def written_at(self, name: str) -> float | None:
        try:
            return float(self.connection.meta.client.head_object(**self._place(name))["LastModified"].timestamp())
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                return None
            raise

    def touch(self, name: str) -> None:
        self.connection.meta.client.put_object(Body=b"", **self._place(name))

    def move(self, name: str, to: str) -> None:
        self.connection.meta.client.copy(self._place(name), **self._place(to))
        self.delete(name)

    def _place(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}


class _Stream(io.RawIOBase):
    """An object, read as it arrives. Seeking starts a new request."""

    def __init__(self, client: Any, bucket: str, key: str) -> None:
        self._get = partial(client.get_object, Bucket=bucket, Key=key)
        self._body, self._position = None, 0
        try:
            answer = self._get()
        except ClientError as error:
            if error.response["Error"]["Code"] == "NoSuchKey":
                raise FileNotFoundError(f"Storage has no file {key}.") from None
            raise
        self._body, self._size = answer["Body"], int(answer["ContentLength"])

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position != self._position:
            self._hang_up()
            self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        body = self._body = self._body or self._get(Range=f"bytes={self._position}-")["Body"]
        chunk = body.read(len(buffer))
        buffer[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _hang_up(self) -> None:
        if self._body is not None:
            self._body.close()
            self._body = None
