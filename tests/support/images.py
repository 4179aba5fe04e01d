"""Tiny images, made of busybox, and a registry on loopback that serves them."""

import gzip
import hashlib
import io
import json
import shutil
import tarfile
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from shoal.runner.images.image import Image, architecture

OCI = "application/vnd.oci.image"


def require_tools():
    if missing := [tool for tool in ("skopeo", "umoci", "busybox") if shutil.which(tool) is None]:
        pytest.skip(f"Install skopeo, umoci and busybox-static. Missing: {missing}")


def member(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size, info.mode = len(content), 0o755
    for field, value in fields.items():
        setattr(info, field, value)
    return info, content


def link(name, target):
    return member(name, type=tarfile.SYMTYPE, linkname=str(target))


def tar(*members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for info, content in members:
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


@cache
def busybox():
    """A layer. Debian's static busybox has its other programs built into the shell."""
    return tar(member("bin/busybox", Path(shutil.which("busybox")).read_bytes()), link("bin/sh", "busybox"))


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@cache
def _compressed(layer):
    return gzip.compress(layer, compresslevel=0 if len(layer) < 3_000_000 else 1, mtime=0)


class Built:
    """An image of these layers."""

    def __init__(self, *layers, env=("PATH=/bin",), machine=None, of_each_layer=None):
        self.layers, self.blobs, self.machine = layers, {}, machine or architecture()
        rootfs = {"type": "layers", "diff_ids": [digest_of(layer) for layer in layers]}
        config = {"os": "linux", "architecture": self.machine, "config": {"Env": list(env)}, "rootfs": rootfs}
        self.config = json.dumps(config).encode()
        described = [self._add(_compressed(layer), "layer.v1.tar+gzip") | (of_each_layer or {}) for layer in layers]
        manifest = {"schemaVersion": 2, "config": self._add(self.config, "config.v1+json"), "layers": described}
        self.descriptor = self._add(json.dumps(manifest).encode(), "manifest.v1+json")
        self.digest = self.descriptor["digest"]

    def _add(self, content, kind):
        self.blobs[digest_of(content)] = content
        return {"mediaType": f"{OCI}.{kind}", "digest": digest_of(content), "size": len(content)}

    def oci_archive(self):
        return tar(
            member("oci-layout", b'{"imageLayoutVersion": "1.0.0"}'),
            member("index.json", json.dumps({"schemaVersion": 2, "manifests": [self.descriptor]}).encode()),
            *(member(f"blobs/{digest.replace(':', '/')}", content) for digest, content in self.blobs.items()),
        )

    def docker_archive(self):
        layers = {f"{number}/layer.tar": layer for number, layer in enumerate(self.layers)}
        listing = json.dumps([{"Config": "config.json", "RepoTags": ["tiny:1"], "Layers": list(layers)}]).encode()
        files = {"manifest.json": listing, "config.json": self.config, **layers}
        return tar(*(member(name, content) for name, content in files.items()))


def as_image(archive, folder):
    (folder / "tiny.tar").write_bytes(archive)
    return Image("asset:tiny", digest_of(archive), folder / "tiny.tar")


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.content, self.asked, self.down = {}, [], False

    def put(self, tag, *images):
        """Several images make a list, by architecture. Return the digest that the tag then has."""
        for image in images:
            self.content |= image.blobs
        listed = [each.descriptor | {"platform": {"os": "linux", "architecture": each.machine}} for each in images]
        index = json.dumps({"schemaVersion": 2, "manifests": listed}).encode()
        manifest = index if images[1:] else self.content[images[0].digest]
        self.content |= {tag: manifest, digest_of(manifest): manifest}
        return digest_of(manifest)


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        if self.rfile.peek(1)[:1] == b"G":  # skopeo tries TLS first.
            super().handle()

    def do_GET(self):
        self.server.asked.append(self.path)
        body = b"{}" if self.path == "/v2/" else self.server.content.get(self.path.rpartition("/")[2])
        status, kind = 200, "application/json"
        if self.server.down:
            status, body = 503, b""
        elif body is None:
            status, body = 404, b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}'
        elif "/manifests/" in self.path:
            kind = f"{OCI}.{'index' if b'manifests' in body else 'manifest'}.v1+json"
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with Registry() as registry:
        threading.Thread(target=registry.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield registry
        finally:
            registry.shutdown()
