"""Stopping a secret before it is committed or pushed. Anyone can clone what is pushed, and no commit is deleted."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from shoal.client.checkout import Checkout
from shoal.client.connection import ShoalError

TOKEN = r"shoal_[0-9a-f]{64}"
_SHAPES = {
    "a Shoal token": TOKEN,
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----",
    "an AWS key": r"\b(AKIA|ASIA)(?=[A-Z]*[2-7])[A-Z2-7]{16}\b",
    "a GitHub or GitLab token": r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{40}|glpat-[\w-]{20})",
    "a Hugging Face token": r"\bhf_[A-Za-z0-9]{34}\b",
    "a model service's key": r"\b(sk-(ant|proj|or|svcacct)-[\w-]{32}|sk-[A-Za-z0-9]{32}|AIza[\w-]{35}\b)",
    "a Slack token": r"\bxox[abprs]-[0-9]{6}",
}
_SECRET_VARIABLE = re.compile(r"(?i).*(TOKEN|SECRET|PASSWORD|(API|ACCESS|SECRET)_?KEY)")
_SECRET_FILE = re.compile(
    r"""(?ix) (.*/)? (
        \.env(rc)? | \.env\.(?!(example|sample|template)$)[^/]+ | [^/]+\.(env|pem|key|p12|pfx|token)
        | [._]netrc | \.(pypirc|npmrc|pgpass|git-credentials|renviron) | id_(rsa|dsa|ecdsa|ed25519)
        | \.?(credentials|secrets?|kaggle|auth)(\.(json|toml|ya?ml|ini|txt))? | \.(ssh|aws|gnupg|kube|docker)/.*
    )"""
)
REMOVED = "[secret removed]"
_SHORTEST, _LARGE = 12, 1 << 20
_PATCH = ("--patch", "--unified=0", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--dst-prefix=b/")


def secret_in(text: str) -> str:
    """What kind of secret it holds, if any: one of a known shape, or the value of one of the user's own variables."""
    text = text.replace("\0", "")  # Without its NULs, UTF-16 reads as ASCII.
    for kind, shape in _SHAPES.items():
        if re.search(shape, text):
            return kind
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.fullmatch(name) and len(value) >= _SHORTEST and value in text:
            return f"the value of ${name}"
    return ""


def without_secrets(text: str, known: Iterable[str] = ()) -> str:
    """With those of a known shape removed, and the `known` ones."""
    for secret in sorted({each for each in known if len(each) >= _SHORTEST}, key=len, reverse=True):
        text = text.replace(secret, REMOVED)
    text = re.sub(rf"{_SHAPES['a private key']}([\w\s+/=:,\\]|-(?!-))*", REMOVED, text)
    # In JSON, a line's first word follows the n of \n.
    shapes = "|".join(_SHAPES.values()).replace(r"\b(", r"(?:\b|(?<=\\[nt]))(")
    return re.sub(rf"(?:{shapes})[\w-]*", REMOVED, text)


def require_none_in_changes(checkout: Checkout, message: str) -> None:
    """Look at what `git add --all` and a commit would add, and stage nothing."""
    untracked = checkout.git().names("--others", "--exclude-standard")
    for name in filter(_SECRET_FILE.fullmatch, untracked):
        advice = "Name it in .gitignore. If it holds none, `git add` it yourself."
        raise _refusal(f"{name} has the name of a file of secrets, so nothing was committed. {advice}")
    with tempfile.TemporaryDirectory() as folder:
        index = shutil.copy2(checkout.git_path("index"), Path(folder, "index"))
        git = checkout.git(GIT_INDEX_FILE=str(index))
        git.add(all=True)
        changes = git.diff("--cached", *_PATCH)
    if found := _first_in(f"{message}\n{changes}"):
        raise _refusal(f"{found}, so nothing was committed. Take it out, or name the file in .gitignore.")


def require_none_unpushed(checkout: Checkout, branch: str) -> None:
    unpushed = (f"refs/heads/{branch}", "--not", "--remotes=origin", "--")
    log = checkout.git().log(
        "--cc", "--no-show-signature", "--format=diff --commit %h%n%w(0,1,1)%B", *_PATCH, *unpushed
    )
    if found := _first_in(log):
        advice = "Take it out of that commit, with git commit --amend or git rebase. If it is no secret, use git push."
        raise _refusal(f"{found}, so nothing was pushed. {advice}")


def require_none_in_files(folder: Path, names: Iterable[str]) -> None:
    """Large files are data, in which the server still looks for its own tokens."""
    for name in names:
        if name.startswith("starter/") and _SECRET_FILE.fullmatch(name):
            raise _refusal(f"{name} has the name of a file of secrets, and would be public. Remove or rename it.")
        if (folder / name).stat().st_size < _LARGE and (kind := secret_in((folder / name).read_text(errors="replace"))):
            raise _refusal(f"{name} holds {kind}, and would be public. Take it out.")


def _first_in(patches: str) -> str:
    """Where the first secret is, among messages and added lines."""
    commit = ""
    for part in re.split(r"(?m)^(?=diff --)", patches):
        if name := re.search(r'(?m)^\+\+\+ "?b/(.*?)"?\t?$', part):
            place, added = name[1], "\n".join(re.findall(r"(?m)^\+.*", part))
        elif not part.startswith(("diff --git", "diff --cc")):
            place, added = "The message", part
            commit = f" of commit {part.split()[2]}" if part.startswith("diff --commit") else ""
        else:
            continue
        if kind := secret_in(added):
            return f"{place}{commit} holds {kind}"
    return ""


def _refusal(detail: str) -> ShoalError:
    return ShoalError(detail, code="secret")
