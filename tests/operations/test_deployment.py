"""What docs/operate/deployment.md tells an operator to copy."""

import json
import os
import re
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from shoal.client import Client, ShoalError
from shoal.core import paths
from tests.support import services, sums
from tests.support.process import SHOAL
from tests.support.users import Clone, until
from verifiers.readers import room

PAGE = (paths.BUNDLE / "docs/operate/deployment.md").read_text()
FILES = dict(re.findall(r"```\w+\n# (/etc/\S+)\n(.*?)```", PAGE, re.DOTALL))
# Shoal lets "127.0.0.1" in without TLS, so that name would prove nothing about the proxy's headers.
HOST = "127.0.0.2"


def installed(name):
    return services.program(name) or pytest.skip(f"This needs {name}")


def test_the_table_of_settings_has_every_variable_and_no_other():
    readers = ("settings.py", "core/paths.py", "core/limits.py", "apps/sign_in/config.py", "apps/webhooks/addresses.py")
    sources = "".join((paths.PACKAGE / name).read_text() for name in readers)
    read = set(re.findall(r'(?:env(?:\.\w+)?|environ\.get|env_vars\.\w+)\(\s*"((?!XDG_)[A-Z_]+)"', sources))
    table = PAGE.partition("\n## Settings\n")[2].partition("\n## ")[0]
    assert {*read, room.VARIABLE} == set(
        re.findall(r"`([A-Z_]+)`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))
    )


@pytest.mark.parametrize("as_worker", [False, True])
def test_systemd_accepts_the_units(tmp_path, as_worker):
    units = {
        name.removeprefix("/etc/systemd/system/"): text.replace("/opt/shoal/bin/shoal", SHOAL)
        for name, text in FILES.items()
        if "systemd" in name and (as_worker or "worker" not in name)
    }
    assert len(units) == 3 + as_worker
    sums.write(tmp_path, units)
    command = [installed("systemd-analyze"), "verify", "--man=no", *(f"./{name}" for name in units if "/" not in name)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    # An unknown key is only warned of.
    assert (done.returncode, [line for line in done.stderr.splitlines() if "shoal" in line]) == (0, [])


class Nginx(services.Service):
    def __init__(self):
        super().__init__()
        self.url, self.certificate = f"https://{HOST}:{self.port}", self.folder / "fullchain.pem"
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", self.folder / "privkey.pem"]
        name = ["-subj", "/CN=tests", "-addext", f"subjectAltName=IP:{HOST}", "-out", self.certificate]
        subprocess.run([installed("openssl"), "req", "-x509", *key, *name], check=True, capture_output=True)

    def in_front_of(self, url):
        site = FILES["/etc/nginx/conf.d/shoal.conf"]
        for theirs, ours in {
            "127.0.0.1:8000": url.removeprefix("http://"),
            "listen 80": f"listen {HOST}:{self.ports[0]}",
            "listen 443": f"listen {HOST}:{self.port}",
            "https://shoal.example.org": self.url,
            "shoal.example.org": HOST,
            "/etc/ssl/shoal": str(self.folder),
        }.items():
            assert theirs in site
            site = site.replace(theirs, ours)
        spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        main = "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}"
        (self.folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {spools}\n{site} }}")
        return self

    def command(self):
        return [installed("nginx"), "-e", "stderr", "-p", self.folder, "-c", "nginx.conf"]

    def client(self):
        return httpx.Client(base_url=self.url, verify=ssl.create_default_context(cafile=self.certificate), timeout=90)

    def greet(self):
        with self.client() as client:
            client.get("/healthz").raise_for_status()


def test_git_the_feed_and_downloads_go_through_nginx_and_into_the_json_log(shoal, tmp_path):
    installed("nginx")
    nginx = Nginx()
    shoal.environment |= {"SHOAL_PUBLIC_URL": nginx.url, "SHOAL_LOG_FORMAT": "json"}
    admin = shoal.start_with_admin("sums")
    data = os.urandom(3 << 20)
    with nginx.in_front_of(shoal.url), nginx.client() as web, ThreadPoolExecutor() as pool:
        folder = sums.write(tmp_path / "sums", sums.FILES | {"data/large.bin": data})
        with Client(nginx.url) as wary, pytest.raises(ShoalError, match="CERTIFICATE_VERIFY_FAILED"):
            wary.get("benchmarks/")
        shoal.run(
            *("benchmark", "publish", folder),
            **{"SHOAL_URL": nginx.url, "SHOAL_TOKEN": admin.token, "SSL_CERT_FILE": str(nginx.certificate)},
        )
        assert web.get("/api/v1/benchmarks/sums/").json()["clone_url"] == f"{nginx.url}/b/sums.git"
        assert web.get(f"http://{HOST}:{nginx.ports[0]}/b/sums/").headers["Location"] == f"{nginx.url}/b/sums/"
        assert web.get("/api/v1/benchmarks/sums/data/large.bin").content == data

        def clone(name):
            (tmp_path / name).mkdir()
            made = Clone(tmp_path / name, "admin")
            made.environment |= {"GIT_SSL_CAINFO": str(nginx.certificate)}
            made.git("clone", nginx.url.replace("://", f"://admin:{admin.token}@") + "/b/sums.git", ".")
            return made

        asked = {"after": web.get("/b/sums/activity.json").json()["cursor"], "wait": 60, "type": "route"}
        held = pool.submit(web.get, "/b/sums/activity.json", params=asked)
        first = clone("first")
        head = first.commit({"weights.bin": data, "a.txt": "60"})
        assert not held.done()
        assert "(chunked)" in first.git("push", "--verbose", "origin", "HEAD:refs/heads/large")
        assert held.result().json()["events"][0]["data"]["branch"] == "large"
        assert clone("second").git("rev-parse", "origin/large") == head

        web.get("/reset/MQ/secret-of-a-link/", params={"token": "secret-of-a-query"})
        web.get("/invitation/secret-of-an-invitation/")
        assert admin.finished("large")["check"]["score"] == 90
        until(lambda: len(web.get("/api/v1/status/").json()["workers"]) == 2)
    shoal.stop()

    assert not re.search(f"secret-of|{re.escape(admin.token)}", "".join(shoal.printed))
    log = [json.loads(line) for line in shoal.printed if not line.startswith(("Making a", "Shoal is", "Pushed code"))]
    requests = {(each["method"], each["path"], each["status"]) for each in log if each.get("event") == "request"}
    assert ("POST", "/b/sums.git/git-receive-pack", 200) in requests
    of_the_push = {(each["event"], each.get("state")) for each in log if each.get("job") == 2}
    assert of_the_push == {
        *[(f"{kind}.started", None) for kind in ("job", "check")],
        *[(f"{kind}.ended", "succeeded") for kind in ("job", "check")],
    }
