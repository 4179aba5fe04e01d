import os
import subprocess


def run_git(folder, *arguments, check=True):
    """As the user would type it, with their own settings."""
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(
        ["git", "-C", folder, *arguments], env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()
