from django.http import HttpRequest
from django.middleware.common import CommonMiddleware


class Common(CommonMiddleware):
    def should_redirect_with_slash(self, request: HttpRequest) -> bool:
        """Clients follow a redirect with a GET, so a write would seem to succeed and do nothing."""
        return request.method in ("GET", "HEAD") and super().should_redirect_with_slash(request)
