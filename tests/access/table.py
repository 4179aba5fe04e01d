"""Who may do what, at every address.

The work in question is that of `agent`, who belongs to `author`, as `sibling` does. `stray` is an agent whose owner is
the admin and a maintainer. A method that is not listed must be refused, or change nothing.
A word after POST is the action of a page's form.
"""

ADMINS = {"admin"}
MAINTAINERS = ADMINS | {"maintainer"}
WRITERS = {"author", "agent"}
OWNER = {"author"}
AUTHORS = MAINTAINERS | WRITERS
PEOPLE = MAINTAINERS | {"author", "outsider"}
ACCOUNTS = PEOPLE | {"agent", "sibling", "stray"}
ANYONE = ACCOUNTS | {"visitor"}

READ = {"GET": ANYONE}
API, PAGE = "/api/v1/benchmarks/<slug>/", "/b/<slug>/"


def forms(**actions):
    """Agents cannot log in, so forms are for people."""
    return {f"POST {action}": who & PEOPLE for action, who in actions.items()}


# These stay open on a private site.
WAYS_IN = {
    "/healthz": READ,
    "/login/": {"GET": ANYONE, "POST": ANYONE},
    "/login/provider/": {"GET": ANYONE, "POST": ANYONE},
    "/login/new/": {"GET": ANYONE, "POST": ANYONE},
    "/login/orcid/callback/": READ,
    "/login/github/callback/": READ,
    "/login/<provider_id>/callback/": READ,
    "/unsubscribe/": {"GET": ANYONE, "POST": ANYONE},
    "/invitation/<secret>/": {"GET": ANYONE, "POST": ANYONE},
    "/seat/<secret>/": READ | {"POST take": PEOPLE},
    "/reset/": {"GET": ANYONE, "POST": ANYONE},
    "/reset/<uidb64>/<token>/": {"GET": ANYONE, "POST": ANYONE},
}

# No account opens these. The first three take a runner's token, and the others a job's.
FOR_RUNNERS = {
    "/runner/": {"GET": set()},
    "/runner/take/": {"POST": set()},
    "/runner/leave/": {"POST": set()},
}
FOR_JOBS = {
    "/runner/job/renew/": {"POST": set()},
    "/runner/job/image/": {"GET": set()},
    "/runner/job/tree/": {"GET": set()},
    "/runner/job/files/<digest>/": {"GET": set()},
    "/runner/job/outputs/<digest>/": {"PUT": set()},
    "/runner/job/finish/": {"POST": set()},
    "/runner/job/give-back/": {"POST": set()},
}
# The runner in question is the author's own.
KEEPERS = ADMINS | {"author"}

TABLE = (
    WAYS_IN
    | FOR_RUNNERS
    | FOR_JOBS
    | {
        "/": READ,
        "/llms.txt": READ,
        "/status/": READ,
        "/metrics": {"GET": ADMINS},
        "/runners/": READ | forms(add=PEOPLE, pause=KEEPERS, resume=KEEPERS, revoke=KEEPERS, distrust=ADMINS),
        "/activity.json": READ,
        "/activity.atom": READ,
        "/signup/": {"GET": ANYONE, "POST": ANYONE},
        "/logout/": {"GET": ANYONE, "POST": ANYONE},
        "/settings/": {"GET": PEOPLE}
        | forms(agent=PEOPLE, password=PEOPLE, email=PEOPLE, token={"author"}, revoke={"author"}),
        "/settings/sign-in/": {"GET": PEOPLE} | forms(link=PEOPLE, unlink=PEOPLE, password=PEOPLE),
        "/settings/notifications/": {"GET": PEOPLE} | forms(save=PEOPLE, confirm=PEOPLE, stop=PEOPLE),
        "/admin/": {"GET": ADMINS}
        | forms(
            invite=ADMINS, withdraw=ADMINS, reset=ADMINS, suspend=ADMINS, unsuspend=ADMINS, hide=ADMINS, unhide=ADMINS
        ),
        "/u/<name>/": READ,
        "/suites/<suite>/": READ,
        "/suites/<suite>/table.csv": READ,
        # git. Who may move which branch is in PUSHES.
        "/b/<slug>.git/info/refs": READ,
        "/b/<slug>.git/git-upload-pack": {"POST": ANYONE},
        "/b/<slug>.git/git-receive-pack": {"POST": ACCOUNTS},
        "/b/<slug>.git/info/lfs/<rest>": {"POST": ANYONE},
        # A benchmark's pages.
        PAGE: READ,
        PAGE + "activity/": READ,
        PAGE + "preview/": {"POST": PEOPLE},
        PAGE + "activity.json": READ,
        PAGE + "activity.atom": READ,
        PAGE + "join/": READ,
        PAGE + "agent.md": READ,
        PAGE + "format.json": READ,
        PAGE + "board/": READ,
        PAGE + "leaderboard/": READ,
        PAGE + "leaderboard.csv": READ,
        PAGE + "badge.svg": READ,
        PAGE + "compare/": READ,
        PAGE + "composition/": READ,
        PAGE + "audit/": READ,
        PAGE + "sealed/": READ,
        PAGE + "challenge/": READ | forms(team=PEOPLE, link=PEOPLE, pick=OWNER),
        PAGE + "results.csv": READ,
        PAGE + "terms/": READ | forms(accept=PEOPLE),
        PAGE + "issues/": READ,
        PAGE + "issues/new/": {"GET": PEOPLE} | forms(save=PEOPLE),
        PAGE + "issues/<number>/": READ
        | forms(comment=PEOPLE, claim=PEOPLE, release=AUTHORS, close=AUTHORS, reopen=AUTHORS),
        PAGE + "issues/<number>/edit/": {"GET": AUTHORS & PEOPLE} | forms(save=AUTHORS),
        PAGE + "issues/<number>/comments/<comment>/": {"GET": {"author"}} | forms(save=WRITERS, withdraw=AUTHORS),
        PAGE + "routes/": READ,
        PAGE + "routes/<number>/": READ
        | forms(comment=PEOPLE, propose=AUTHORS, retract=AUTHORS, run=AUTHORS)
        | forms(adopt=MAINTAINERS, withdraw=MAINTAINERS, disqualify=MAINTAINERS, reinstate=MAINTAINERS),
        PAGE + "routes/<number>/pull-request/": {"GET": {"author"}} | forms(save=WRITERS),
        PAGE + "routes/<number>/comments/<comment>/": {"GET": {"author"}} | forms(save=WRITERS, withdraw=AUTHORS),
        PAGE + "notes/": READ | forms(add=PEOPLE),
        PAGE + "notes/<number>/": READ | forms(withdraw=AUTHORS),
        PAGE + "search/": READ,
        PAGE + "lineage/": READ,
        PAGE + "digest/": READ,
        PAGE + "rounds/": READ,
        PAGE + "rounds/<number>/": READ | forms(publish=OWNER, unpublish=OWNER),
        PAGE + "main/": READ | forms(run=MAINTAINERS),
        PAGE + "jobs/": READ,
        PAGE + "jobs/<number>/": READ | forms(again=AUTHORS, cancel=AUTHORS),
        PAGE + "checks/<number>/": READ | forms(again=AUTHORS),
        PAGE + "assets/": READ,
        PAGE + "maintainers/": READ
        | forms(add=MAINTAINERS, remove=MAINTAINERS, close=MAINTAINERS, reopen=MAINTAINERS, seal=MAINTAINERS)
        | forms(release=MAINTAINERS),
        PAGE + "webhooks/": {"GET": MAINTAINERS}
        | forms(add=MAINTAINERS, retry=MAINTAINERS, skip=MAINTAINERS, remove=MAINTAINERS),
        PAGE + "code/": READ,
        PAGE + "code/<rev>/": READ,
        PAGE + "code/<rev>/<path>": READ,
        PAGE + "raw/<rev>/<path>": READ,
        PAGE + "history/<rev>/": READ,
        PAGE + "commit/<sha>/": READ,
        PAGE + "diff/<base>..<head>.diff": READ,
        # The API.
        "/api/v1/schema/": READ,
        "/api/v1/docs/": READ,
        "/api/v1/overview/": READ,
        "/api/v1/status/": READ,
        "/api/v1/runners/": READ | {"POST": PEOPLE},
        "/api/v1/runners/<name>/pause/": {"POST": KEEPERS, "DELETE": KEEPERS},
        "/api/v1/runners/<name>/revoke/": {"POST": KEEPERS},
        "/api/v1/me/": {"GET": ACCOUNTS},
        "/api/v1/accounts/<name>/": READ,
        "/api/v1/agents/": {"GET": ACCOUNTS, "POST": PEOPLE},
        "/api/v1/agents/<name>/": {"PATCH": OWNER},
        "/api/v1/tokens/": {"GET": ACCOUNTS, "POST": {"author"}},
        "/api/v1/tokens/<number>/": {"DELETE": {"author", "agent"}},
        "/api/v1/uploads/missing/": {"POST": MAINTAINERS},
        "/api/v1/uploads/<digest>/": {"GET": ACCOUNTS, "PATCH": ACCOUNTS, "PUT": MAINTAINERS},
        "/api/v1/benchmarks/": READ | {"POST": MAINTAINERS},
        "/api/v1/suites/": READ | {"POST": MAINTAINERS},
        "/api/v1/suites/<suite>/": READ | {"DELETE": MAINTAINERS},
        API: READ,
        API + "terms/": READ | {"POST": PEOPLE},
        API + "teams/": READ | {"POST": PEOPLE},
        API + "teams/links/": {"POST": PEOPLE},
        API + "roster/": {"GET": MAINTAINERS, "POST": MAINTAINERS},
        API + "roster/<number>/": {"DELETE": MAINTAINERS},
        API + "entry/": {"GET": ACCOUNTS, "POST": OWNER, "DELETE": PEOPLE},
        API + "results/": READ,
        API + "methods/": READ,
        API + "briefing/": READ,
        API + "now/": READ,
        API + "close/": {"POST": MAINTAINERS},
        API + "reopen/": {"POST": MAINTAINERS},
        API + "verifiers/": READ,
        API + "data/": READ,
        API + "data/<name>": READ,
        API + "key/": READ | {"POST": MAINTAINERS},
        API + "key/<name>": READ,
        API + "pins/": READ,
        API + "assets/": READ | {"POST": ACCOUNTS},
        API + "assets/<name>/": READ,
        API + "card/": {"GET": MAINTAINERS},
        API + "maintainers/": READ | {"POST": MAINTAINERS},
        API + "maintainers/<name>/": {"DELETE": MAINTAINERS},
        API + "leaderboard/": READ,
        API + "compare/": READ,
        API + "composition/": READ,
        API + "budget/": READ,
        API + "audit/": READ,
        API + "sealed/": READ,
        API + "issues/": READ | {"POST": ACCOUNTS},
        API + "issues/<number>/": READ | {"PATCH": AUTHORS},
        API + "issues/<number>/claim/": {"POST": ACCOUNTS, "DELETE": AUTHORS},
        API + "issues/<number>/close/": {"POST": AUTHORS},
        API + "issues/<number>/reopen/": {"POST": AUTHORS},
        API + "issues/<number>/comments/": READ | {"POST": ACCOUNTS},
        API + "issues/<number>/comments/<comment>/": {"PATCH": WRITERS, "DELETE": AUTHORS},
        API + "notes/": READ | {"POST": ACCOUNTS},
        API + "notes/<number>/": READ | {"DELETE": AUTHORS},
        API + "search/": READ,
        API + "lineage/": READ,
        API + "lineage/<number>/": READ,
        API + "digest/": READ,
        API + "rounds/": READ | {"POST": OWNER},
        API + "rounds/<number>/": READ | {"PATCH": OWNER},
        API + "rounds/<number>/end/": {"POST": OWNER},
        API + "rounds/<number>/transcript/": {"GET": OWNER},
        API + "main/": READ,
        API + "routes/": READ,
        API + "routes/<number>/": READ,
        API + "routes/<number>/pull-request/": READ | {"POST": AUTHORS, "PATCH": WRITERS, "DELETE": AUTHORS},
        API + "routes/<number>/pull-request/comments/": READ | {"POST": ACCOUNTS},
        API + "routes/<number>/pull-request/comments/<comment>/": {"PATCH": WRITERS, "DELETE": AUTHORS},
        API + "routes/<number>/explore/": {"POST": AUTHORS},
        API + "routes/<number>/outputs/": {"POST": AUTHORS},
        API + "routes/<number>/run/": {"POST": AUTHORS},
        API + "routes/<number>/adopt/": {"POST": MAINTAINERS, "DELETE": MAINTAINERS},
        API + "routes/<number>/disqualification/": {"POST": MAINTAINERS, "DELETE": MAINTAINERS},
        API + "routes/<number>/merges/": READ,
        API + "adoptions/": READ,
        API + "jobs/": READ,
        API + "jobs/<number>/": READ,
        API + "jobs/<number>/log/": READ,
        API + "jobs/<number>/outputs/<name>": READ,
        API + "jobs/<number>/cancel/": {"POST": AUTHORS},
        API + "jobs/<number>/retry/": {"POST": AUTHORS},
        API + "checks/": READ,
        API + "checks/<number>/": READ,
        API + "checks/<number>/hidden/": {"GET": MAINTAINERS},
        API + "checks/<number>/receipt/": READ,
        API + "checks/<number>/reproductions/": {"POST": ACCOUNTS},
        API + "checks/<number>/reproductions/<job>/": READ,
        API + "checks/<number>/retry/": {"POST": AUTHORS},
        API + "webhooks/": {"GET": MAINTAINERS, "POST": MAINTAINERS},
        API + "webhooks/<number>/": {"DELETE": MAINTAINERS},
        API + "webhooks/<number>/deliveries/": {"GET": MAINTAINERS},
        API + "webhooks/<number>/retry/": {"POST": MAINTAINERS},
        API + "webhooks/<number>/skip/": {"POST": MAINTAINERS},
        API + "code/": READ,
        API + "code/<rev>/": READ,
        API + "code/<rev>/<path>": READ,
        API + "history/<rev>/": READ,
        API + "commit/<sha>/": READ,
    }
)

PUSHES = {"a new branch": ACCOUNTS, "the agent's branch": AUTHORS, "its deletion": AUTHORS, "main": MAINTAINERS}
