import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shoal.settings")
django.setup(set_prefix=False)

from shoal.http.admission.gate import Gate  # noqa: E402 - models can be imported only now.
from shoal.http.body_limit import BodyLimit  # noqa: E402
from shoal.http.handler import Handler  # noqa: E402
from shoal.http.idle_runners import IdleRunners  # noqa: E402
from shoal.http.long_poll import LongPoll  # noqa: E402
from shoal.http.request_log import RequestLog  # noqa: E402
from shoal.http.request_metrics import RequestMetrics  # noqa: E402
from shoal.http.unavailable import Unavailable  # noqa: E402

gate = Gate(Handler())
application = RequestLog(Unavailable(BodyLimit(IdleRunners(LongPoll(RequestMetrics(gate))))))
