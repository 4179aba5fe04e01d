"""Signatures as the Standard Webhooks specification has them, so that its libraries can check them."""

import base64
import hmac
import secrets
import time

_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def headers(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    now, key = str(int(time.time())), base64.b64decode(secret.removeprefix(_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{message_id}.{now}.".encode() + body, "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}
