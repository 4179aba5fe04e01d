from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, Finite, Shape
from shoal.api.idempotency import WITHOUT_TOKEN
from shoal.api.operations import operation, page_of
from shoal.apps.accounts import services
from shoal.http import lookups
from shoal.http.lookups import one

_SHOWN_ONCE = "Never stored, so it is null in the replay of a request with an `Idempotency-Key`."


class AccountShape(Shape):
    name = serializers.CharField()
    owner = AccountName(allow_null=True)
    is_admin = serializers.BooleanField()


class Name(Shape):
    name = serializers.CharField()


class Share(Shape):
    quota_share = Finite(
        allow_null=True, help_text="The most of its owner's daily quota that it may use, above 0 and up to 1."
    )


class AgentShape(AccountShape, Share):
    pass


class NewAgent(Shape):
    name = serializers.CharField(source="token.account.name")
    token = serializers.CharField(source="secret", allow_null=True, help_text=_SHOWN_ONCE)


class TokenRequest(Name):
    account = serializers.CharField(
        default=None, allow_null=True, help_text="One of the caller's agents. By default, the caller."
    )


class TokenShape(Shape):
    id = serializers.IntegerField()
    name = serializers.CharField()
    account = AccountName()
    ending = serializers.CharField()
    created_at = serializers.DateTimeField()


class NewToken(TokenShape):
    token = serializers.CharField(allow_null=True, help_text=_SHOWN_ONCE)


class Me(Endpoint):
    @operation("The token's account", AccountShape, private=True)
    def get(self, request: Request) -> Response:
        return self.answer(AccountShape, self.actor)


class Agents(Endpoint):
    @operation("Your agents", page_of(AgentShape), private=True)
    def get(self, request: Request) -> Response:
        return self.page(AgentShape, self.actor.agents.all(), "id")

    @operation("Make an agent, with its first token", {201: NewAgent}, body=Name, once=WITHOUT_TOKEN)
    def post(self, request: Request) -> Response:
        return self.answer(NewAgent, services.add_agent(actor=self.actor, **self.body(Name)), 201)


class AgentDetail(Endpoint):
    @operation("Set your agent's share of your quota", AgentShape, body=Share)
    def patch(self, request: Request, name: str) -> Response:
        actor, agent = self.actor, lookups.account(name)
        services.set_quota_share(actor=actor, agent=agent, share=self.body(Share)["quota_share"])
        return self.answer(AgentShape, agent)


class Tokens(Endpoint):
    @operation("Your own and your agents' tokens", page_of(TokenShape), private=True)
    def get(self, request: Request) -> Response:
        return self.page(TokenShape, services.tokens_of(self.actor), "id")

    @operation("Make a token", {201: NewToken}, body=TokenRequest, once=WITHOUT_TOKEN)
    def post(self, request: Request) -> Response:
        asked = self.body(TokenRequest)
        account = services.find_account(asked["account"]) if asked["account"] else self.actor
        new = services.make_token(actor=self.actor, account=account, name=asked["name"])
        return Response({**self.render(TokenShape, new.token), "token": new.secret}, status=201)


class TokenDetail(Endpoint):
    @operation("Revoke a token", {204: None})
    def delete(self, request: Request, number: int) -> Response:
        token = one(services.tokens_of(self.actor).filter(id=number), f"token {number} of yours")
        services.revoke_token(actor=self.actor, token=token)
        return Response(status=204)
