from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from shoal.web.views import (
    accounts,
    assets,
    benchmark,
    board,
    check,
    code,
    comparing,
    composition,
    guides,
    home,
    issues,
    jobs,
    leaderboard,
    maintainers,
    route,
)

_of_a_benchmark = [
    path("", benchmark.overview),
    path("activity/", benchmark.activity),
    path("join/", benchmark.join),
    path("agent.md", guides.agent_guide),
    path("format.json", guides.output_format),
    path("board/", board.board),
    path("leaderboard/", leaderboard.leaderboard),
    path("leaderboard.csv", leaderboard.as_csv),
    path("compare/", comparing.compare),
    path("composition/", composition.composition),
    path("sealed/", comparing.sealed),
    path("issues/", issues.issue_list),
    path("issues/new/", issues.new_issue),
    path("issues/<int:number>/", issues.issue_detail),
    path("issues/<int:number>/edit/", issues.edit_issue),
    path("routes/", board.routes),
    path("routes/<int:number>/", route.route_detail),
    path("main/", route.main),
    path("jobs/", jobs.job_list),
    path("jobs/<int:number>/", jobs.job_detail),
    path("checks/<int:number>/", check.check_detail),
    path("assets/", assets.asset_list),
    path("maintainers/", maintainers.maintainers),
    *code.urlpatterns,
]

urlpatterns = [
    path("", home.home),
    path("llms.txt", guides.site_guide),
    path("signup/", accounts.sign_up),
    path("login/", LoginView.as_view(template_name="accounts/login.html")),
    path("logout/", LogoutView.as_view()),
    path("settings/", accounts.settings),
    path("u/<str:name>/", accounts.profile),
    path("b/<slug:slug>/", include(_of_a_benchmark)),
]
