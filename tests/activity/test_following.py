import re
import subprocess
import sys

from shoal.paths import BUNDLE
from tests.support.users import until


def test_the_manuals_script_prints_each_event_once_and_goes_on_where_it_stopped(site, tmp_path):
    (script,) = re.findall(r"```python\n(# python follow.py.*?)```", (BUNDLE / "docs/api.md").read_text(), re.S)
    command, saved, lines = (
        [sys.executable, "-c", script, f"{site.url}/b/sums/activity.json"],
        tmp_path / "cursor.txt",
        [],
    )
    for title in ("First", "Second"):
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as follower:
            try:
                site.agent.post("issues/", title=title)
                until(lambda: saved.exists() and saved.read_text() == str(site.visitor.feed()["cursor"]))
            finally:
                follower.kill()
            lines += follower.stdout.read().splitlines()
    assert [line.split(" ", 2)[2] for line in lines] == [event["summary"] for event in site.visitor.events()]
