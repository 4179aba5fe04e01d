"""`Idempotency-Key`: a request that is sent again gets its first answer, and does nothing more."""

import hashlib
import json
import re
import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from weakref import WeakValueDictionary

from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.parsing import json_object
from shoal.apps.accounts.models import Account, KeptAnswer
from shoal.apps.activity.services import change
from shoal.core.errors import Refusal

HEADER, REPLAYED = "Idempotency-Key", "Idempotent-Replayed"
KEY_PATTERN = f"[ -~]{{1,{KeptAnswer.KEY_CHARACTERS}}}"
KEPT = timedelta(hours=24)

_turns: WeakValueDictionary[tuple[int, str], threading.Lock] = WeakValueDictionary()
_turns_lock = threading.Lock()


class KeyReused(Refusal):
    status = 422
    code = "key_reused"


class _Answered(Exception):
    """Another process got there meanwhile. Raising this undoes this one's work."""

    def __init__(self, first: KeptAnswer) -> None:
        self.first = first


@dataclass(frozen=True)
class Once:
    # Whether the work and its kept answer share a transaction, so that a crash leaves both or neither.
    atomic: bool = True
    # A field of the answer that is never stored, and is null in a replay.
    secret: str | None = None

    def answer(self, account: Account, request: Request, work: Callable[[], Response]) -> Response:
        key, digest = _key(request), _digest(request)
        with _turn(account, key):
            try:
                with change() if self.atomic else nullcontext():
                    return self._first_answer(account, key, digest, work)
            except _Answered as answered:
                return _replay(answered.first, digest)

    def _first_answer(self, account: Account, key: str, digest: str, work: Callable[[], Response]) -> Response:
        KeptAnswer.objects.filter(created_at__lt=timezone.now() - KEPT).delete()
        if first := KeptAnswer.objects.filter(account=account, key=key).first():
            return _replay(first, digest)
        response = work()
        kept = {**response.data, self.secret: None} if self.secret else response.data
        fields = {"request": digest, "status": response.status_code, "answer": json.dumps(kept)}
        first, is_ours = KeptAnswer.objects.get_or_create(account=account, key=key, defaults=fields)
        if not is_ours and self.atomic:
            raise _Answered(first)
        return response


ATOMIC = Once()
WITHOUT_TOKEN = Once(secret="token")
# For work that reaches git, storage or a sandbox, which no transaction may span. It must be harmless to do twice.
REPEATABLE = Once(atomic=False)


def _key(request: Request) -> str:
    key = request.headers[HEADER]
    if not re.fullmatch(KEY_PATTERN, key):
        rule = f"An {HEADER} has 1 to {KeptAnswer.KEY_CHARACTERS} printable ASCII characters. A random UUID will do."
        raise Refusal(rule, code="bad_key")
    return key


def _digest(request: Request) -> str:
    asked = json.dumps([request.method, request.path, json_object(request._request)], sort_keys=True)
    return hashlib.sha256(asked.encode()).hexdigest()


def _turn(account: Account, key: str) -> threading.Lock:
    """A retry that overtakes a slow first attempt waits for its answer."""
    with _turns_lock:
        return _turns.setdefault((account.id, key), threading.Lock())


def _replay(first: KeptAnswer, digest: str) -> Response:
    if first.request != digest:
        raise KeyReused(f"This {HEADER} was used for another request. Make a new key for each request.")
    return Response(json.loads(first.answer), status=first.status, headers={REPLAYED: "true"})
