"""PostgreSQL, Redis and an S3 server of the tests' own, on loopback, in a folder that is thrown away."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg

from tests.support.users import until

BUCKET, KEY, SECRET = "shoal", "tests", "not/a+secret"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def program(name):
    """Debian keeps PostgreSQL's server off PATH."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders), "/usr/sbin"]))


def missing():
    return [name for name in ("postgres", "redis-server", "weed") if not program(name)]


class Service:
    """`stop` is `kill -9`. A later `start` has the same port and data."""

    user = None

    def __init__(self):
        self.folder, self.process = Path(tempfile.mkdtemp(prefix="shoal-service-")), None
        self.port, *self.ports = free_ports(8)
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        with (self.folder / "log").open("a") as log:
            command = list(map(str, self.command()))
            self.process = subprocess.Popen(command, cwd=self.folder, user=self.user, stdout=log, stderr=log)
        until(self._is_up)
        return self

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]
        with suppress(Exception):
            self.greet()
            return True

    def stop(self):
        self.process.kill()
        self.process.wait()


class Postgres(Service):
    user = "nobody" if os.geteuid() == 0 else None

    def command(self):
        data = self.folder / "data"
        if not data.exists():
            options = ["--no-sync", "--auth=trust", "--username=shoal", "--encoding=UTF8", "--locale=C.UTF-8"]
            subprocess.run(
                [program("initdb"), *options, data], cwd=self.folder, user=self.user, check=True, capture_output=True
            )
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300", "fsync=off"]
        return [program("postgres"), "-D", data, "-p", self.port, *(f"--{each}" for each in settings)]

    @property
    def url(self):
        return f"postgresql://shoal@127.0.0.1:{self.port}/postgres"

    def greet(self):
        psycopg.connect(self.url).close()

    def stop(self):
        """As in a crash, but with its children ended too."""
        self.process.send_signal(3)
        self.process.wait()


class Redis(Service):
    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def client(self):
        import redis

        return redis.Redis.from_url(self.url)

    def greet(self):
        self.client().ping()


class S3(Service):
    def command(self):
        identity = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        options = dict(zip(names, [self.port, *self.ports], strict=True)) | {
            **dict.fromkeys(("ip", "ip.bind"), "127.0.0.1"),
            **dict.fromkeys(("master.telemetry", "s3.iam"), "false"),
            **{f"{part}.localSocket": self.folder / f"{part}.sock" for part in ("s3", "filer")},
            "dir": self.folder,
            "s3.config": self.folder / "s3.json",
            "s3.port.iceberg": 0,
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 30,
            "volume.minFreeSpace": "100MiB",
        }
        return [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]

    @property
    def url(self):
        return f"s3://{KEY}:not%2Fa+secret@{BUCKET}/files?endpoint=http://127.0.0.1:{self.port}&region=here"

    def greet(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        import boto3

        access = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "region_name": "here"}
        client = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{self.port}", **access)
        with suppress(client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou):
            client.create_bucket(Bucket=BUCKET)
        client.put_object(Bucket=BUCKET, Key="greeting", Body=b"x" * 4096)


@contextmanager
def stack():
    """The three services, as the variables that name them to the tests."""
    with Postgres() as database, Redis() as broker, S3() as storage:
        yield {"TEST_DATABASE_URL": database.url, "TEST_BROKER_URL": broker.url, "TEST_STORAGE_URL": storage.url}


def new_database(url):
    name = f"site_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"


def new_site(variables=os.environ):
    """Shoal's settings for an empty database and storage of its own on those services. Without them, there are none."""
    if not (url := variables.get("TEST_DATABASE_URL")):
        return {}
    name = (database := new_database(url)).rpartition("/")[2]
    return {
        "DATABASE_URL": database,
        "SHOAL_BROKER_URL": variables["TEST_BROKER_URL"],
        "SHOAL_STORAGE_URL": variables["TEST_STORAGE_URL"].replace("/files?", f"/{name}?"),
    }


def fill_if_empty(url, template_url):
    with psycopg.connect(url) as connection:
        if connection.execute("SELECT to_regclass('django_migrations')").fetchone()[0]:
            return
    (server, _, name), template = url.rpartition("/"), template_url.rpartition("/")[2]
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name}")
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
