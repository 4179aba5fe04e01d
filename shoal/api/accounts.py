from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.accounts import services
from shoal.api.base import AccountName, Endpoint, Shape
from shoal.http.lookups import one


class AccountShape(Shape):
    name = serializers.CharField()
    owner = AccountName(allow_null=True)
    is_admin = serializers.BooleanField()


class Name(Shape):
    name = serializers.CharField()


class NewAgent(Shape):
    name = serializers.CharField(source="token.account.name")
    token = serializers.CharField(source="secret")


class TokenRequest(Name):
    account = serializers.CharField(default=None, help_text="One of the caller's agents. By default, the caller.")


class TokenShape(Shape):
    id = serializers.IntegerField()
    name = serializers.CharField()
    account = AccountName()
    ending = serializers.CharField()
    created_at = serializers.DateTimeField()


class Me(Endpoint):
    def get(self, request: Request) -> Response:
        return self.answer(AccountShape, self.actor)


class Agents(Endpoint):
    def get(self, request: Request) -> Response:
        return self.page(AccountShape, self.actor.agents.all(), "id")

    def post(self, request: Request) -> Response:
        return self.answer(NewAgent, services.add_agent(actor=self.actor, **self.body(Name)), 201)


class Tokens(Endpoint):
    def get(self, request: Request) -> Response:
        return self.page(TokenShape, services.tokens_of(self.actor), "id")

    def post(self, request: Request) -> Response:
        asked = self.body(TokenRequest)
        account = services.find_account(asked["account"]) if asked["account"] else self.actor
        new = services.make_token(actor=self.actor, account=account, name=asked["name"])
        return Response({**self.render(TokenShape, new.token), "token": new.secret}, status=201)


class TokenDetail(Endpoint):
    def delete(self, request: Request, number: int) -> Response:
        token = one(services.tokens_of(self.actor).filter(id=number), f"token {number} of yours")
        services.revoke_token(actor=self.actor, token=token)
        return Response(status=204)
