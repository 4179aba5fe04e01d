from django.urls import include, path

from shoal.api.views import feed, health, metrics
from shoal.web import git

urlpatterns = [
    path("healthz", health.healthz),
    path("metrics", metrics.metrics),
    path("runner/", include("shoal.api.for_runners")),
    path("api/v1/", include("shoal.api.urls")),
    path("b/<slug:slug>/activity.json", feed.Feed.as_view(), name="feed"),
    path("b/<slug:slug>/activity.atom", feed.AtomFeed.as_view()),
    path("activity.json", feed.Feed.as_view()),
    path("activity.atom", feed.AtomFeed.as_view()),
    path("b/<slug:slug>.git/info/refs", git.refs),
    path("b/<slug:slug>.git/git-upload-pack", git.fetch),
    path("b/<slug:slug>.git/git-receive-pack", git.push),
    path("b/<slug:slug>.git/info/lfs/<path:rest>", git.large_files),
    path("", include("shoal.web.urls")),
]

handler400 = "shoal.web.errors.bad_request"
handler403 = "shoal.web.errors.forbidden"
handler404 = "shoal.web.errors.not_found"
handler500 = "shoal.web.errors.server_error"
