from django.urls import include, path

from shoal.api import accounts, adoptions, benchmarks, checks, issues, jobs, leaderboard, publishing, routes

app_name = "api"

_of_a_benchmark = [
    path("", benchmarks.BenchmarkDetail.as_view(), name="benchmark"),
    path("verifiers/", benchmarks.Verifiers.as_view(), name="verifiers"),
    path("data/", benchmarks.Data.as_view(), name="data"),
    path("data/<path:name>", benchmarks.DataDownload.as_view(), name="data-file"),
    path("card/", benchmarks.Card.as_view(), name="card"),
    path("maintainers/", benchmarks.Maintainers.as_view(), name="maintainers"),
    path("maintainers/<str:name>/", benchmarks.MaintainerDetail.as_view()),
    path("leaderboard/", leaderboard.Leaderboard.as_view(), name="leaderboard"),
    path("issues/", issues.Issues.as_view(), name="issues"),
    path("issues/<int:number>/", issues.IssueDetail.as_view(), name="issue"),
    path("issues/<int:number>/claim/", issues.Claim.as_view()),
    path("issues/<int:number>/close/", issues.Close.as_view()),
    path("main/", routes.Main.as_view(), name="main"),
    path("routes/", routes.Routes.as_view(), name="routes"),
    path("routes/<int:number>/", routes.RouteDetail.as_view(), name="route"),
    path("routes/<int:number>/pull-request/", adoptions.PullRequestDetail.as_view()),
    path("routes/<int:number>/adopt/", adoptions.Adopt.as_view()),
    path("routes/<int:number>/merges/", adoptions.Merges.as_view()),
    path("adoptions/", adoptions.Adoptions.as_view(), name="adoptions"),
    path("jobs/", jobs.Jobs.as_view(), name="jobs"),
    path("jobs/<int:number>/", jobs.JobDetail.as_view(), name="job"),
    path("jobs/<int:number>/log/", jobs.Log.as_view(), name="log"),
    path("jobs/<int:number>/outputs/<path:name>", jobs.OutputDownload.as_view(), name="output"),
    path("jobs/<int:number>/retry/", jobs.Retry.as_view()),
    path("checks/", checks.Checks.as_view(), name="checks"),
    path("checks/<int:number>/", checks.CheckDetail.as_view(), name="check"),
    path("checks/<int:number>/hidden/", checks.Hidden.as_view()),
    path("checks/<int:number>/retry/", checks.Retry.as_view()),
]

urlpatterns = [
    path("me/", accounts.Me.as_view(), name="me"),
    path("agents/", accounts.Agents.as_view()),
    path("tokens/", accounts.Tokens.as_view(), name="tokens"),
    path("tokens/<int:number>/", accounts.TokenDetail.as_view()),
    path("uploads/missing/", publishing.MissingUploads.as_view()),
    path("uploads/<str:digest>/", publishing.UploadDetail.as_view()),
    path("benchmarks/", benchmarks.Benchmarks.as_view(), name="benchmarks"),
    path("benchmarks/<slug:slug>/", include(_of_a_benchmark)),
]
