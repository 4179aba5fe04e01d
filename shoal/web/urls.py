from django.urls import path
from django.views.generic import RedirectView

from shoal.web import pages

urlpatterns = [
    path("", pages.home),
    path("b/<slug:slug>/", pages.benchmark),
    path("b/<slug:slug>/main/", RedirectView.as_view(pattern_name="api:main")),
    *(
        path(f"b/<slug:slug>/{name}s/<int:number>/", RedirectView.as_view(pattern_name=f"api:{name}"))
        for name in ("issue", "route", "job", "check")
    ),
]
