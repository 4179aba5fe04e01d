from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, Shape
from shoal.api.idempotency import Once
from shoal.api.operations import operation, page_of
from shoal.apps.accounts.models import Account
from shoal.apps.webhooks import services
from shoal.apps.webhooks.models import Delivery, Webhook
from shoal.http import lookups


class WebhookShape(Shape):
    id = serializers.IntegerField()
    url = serializers.CharField()
    types = serializers.ListField(child=serializers.CharField(), help_text="Empty for all.")
    state = serializers.ChoiceField(Webhook.State.values)
    cursor = serializers.IntegerField(help_text="Every event up to this one is delivered, skipped or not wanted.")
    failures = serializers.IntegerField(help_text="How often the next event has failed.")
    retry_at = serializers.DateTimeField(allow_null=True)
    added_by = AccountName()
    created_at = serializers.DateTimeField()


class NewWebhook(WebhookShape):
    secret = serializers.CharField(allow_null=True, help_text="Shown once, so null in a replay.")


class WebhookRequest(Shape):
    url = serializers.CharField()
    types = serializers.ListField(
        child=serializers.CharField(), default=list, max_length=100, help_text="`job` stands for all `job.…`."
    )


class DeliveryShape(Shape):
    id = serializers.IntegerField()
    event = serializers.IntegerField()
    type = serializers.CharField()
    attempt = serializers.IntegerField()
    outcome = serializers.ChoiceField(Delivery.Outcome.values)
    status = serializers.IntegerField(allow_null=True, help_text="The receiver's HTTP status.")
    problem = serializers.CharField(allow_blank=True)
    seconds = serializers.FloatField()
    at = serializers.DateTimeField()


class Skipping(Shape):
    event = serializers.IntegerField(help_text="The id of the event that fails.")


def _webhook(actor: Account, slug: str, number: int) -> Webhook:
    rows = services.listed(actor=actor, benchmark=lookups.benchmark(slug))
    return lookups.one(rows.filter(id=number), f"webhook {number} in {slug}")


class Webhooks(Endpoint):
    @operation("The webhooks, for maintainers", page_of(WebhookShape), private=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.page(WebhookShape, services.listed(actor=self.actor, benchmark=lookups.benchmark(slug)), "id")

    @operation("Add a webhook, with its secret", {201: NewWebhook}, body=WebhookRequest, once=Once(secret="secret"))
    def post(self, request: Request, slug: str) -> Response:
        added = services.add(actor=self.actor, benchmark=lookups.benchmark(slug), **self.body(WebhookRequest))
        return self.answer(NewWebhook, added, 201)


class WebhookDetail(Endpoint):
    @operation("Remove a webhook", {204: None})
    def delete(self, request: Request, slug: str, number: int) -> Response:
        services.remove(actor=self.actor, webhook=_webhook(self.actor, slug, number))
        return Response(status=204)


class Deliveries(Endpoint):
    @operation("A webhook's latest deliveries, newest first", page_of(DeliveryShape), private=True)
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.page(DeliveryShape, _webhook(self.actor, slug, number).deliveries.all(), "-id")


class Retry(Endpoint):
    @operation("Try a webhook's failing event now", {204: None})
    def post(self, request: Request, slug: str, number: int) -> Response:
        services.retry(actor=self.actor, webhook=_webhook(self.actor, slug, number))
        return Response(status=204)


class Skip(Endpoint):
    @operation("Give up on a webhook's failing event", {204: None}, body=Skipping)
    def post(self, request: Request, slug: str, number: int) -> Response:
        webhook = _webhook(self.actor, slug, number)
        services.skip(actor=self.actor, webhook=webhook, **self.body(Skipping))
        return Response(status=204)
