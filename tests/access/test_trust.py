from shoal.apps.accounts import invitations
from shoal.apps.workers import services as workers
from shoal.apps.workers import trust
from shoal.apps.workers.models import Worker
from shoal.celery import Queue
from tests.support.users import PASSWORD

JOINING = {"name": "newcomer", "password": PASSWORD, "repeated": PASSWORD}


def test_only_the_invited_join_while_a_worker_elsewhere_has_no_sandbox(empty_site):
    workers.report(queue=Queue.JOBS, busy=0)
    Worker.objects.update(sandboxed=False)
    assert empty_site.visitor.submit("/signup/", **JOINING).status_code == 403
    assert empty_site.visitor.submit(invitations.invite(actor=None, note="A friend"), **JOINING).is_success
    assert trust.strangers() == ["outsider", "owner"]
