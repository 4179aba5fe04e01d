import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shoal.settings")
_django = get_asgi_application()

from shoal.http.body_limit import BodyLimit  # noqa: E402 - models can be imported only now.
from shoal.http.long_poll import LongPoll  # noqa: E402
from shoal.http.request_log import RequestLog  # noqa: E402
from shoal.http.unavailable import Unavailable  # noqa: E402

application = RequestLog(Unavailable(BodyLimit(LongPoll(_django))))
