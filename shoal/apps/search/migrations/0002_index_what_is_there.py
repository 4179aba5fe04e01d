from django.db import migrations

from shoal.apps.search import full_text
from shoal.apps.search.words import indexed


def fill(apps, editor):
    """Oldest first, as ids are what orders a search."""
    withheld = {(row.table, row.row): row.values for row in apps.get_model("accounts.Withheld").objects.all()}
    Passage, found = apps.get_model("search.Passage"), []

    def rows(table, *related, **filters):
        """With a hidden account's real words, which the search leaves out until it is unhidden."""
        for row in apps.get_model(table).objects.filter(**filters).select_related(*related).iterator():
            vars(row).update(withheld.get((table, row.id), {}))
            yield row

    def add(owner, kind, path, at, author, *parts):
        if text := "\n\n".join(filter(None, parts)).replace("\0", " "):
            about = {owner._meta.model_name: owner.number, "benchmark_id": owner.benchmark_id}
            words = indexed(owner.benchmark_id, kind, text)
            found.append(Passage(kind=kind, path=path, at=at, author_id=author, text=text, words=words, **about))

    for each in rows("issues.Issue", "author"):
        add(each, "issue", f"issues/{each.number}/", each.created_at, each.author_id, each.title, each.body)
    for each in rows("issues.IssueComment", "issue"):
        path = f"issues/{each.issue.number}/#comment-{each.id}"
        add(each.issue, "comment", path, each.created_at, each.author_id, each.body)
    for each in rows("adoptions.PullRequest", "route"):
        path = f"routes/{each.route.number}/"
        add(each.route, "pull_request", path, each.created_at, each.author_id, each.title, each.body)
    for each in rows("adoptions.PullRequestComment", "pull_request__route"):
        route = each.pull_request.route
        add(route, "comment", f"routes/{route.number}/#comment-{each.id}", each.created_at, each.author_id, each.body)
    for each in rows("routes.Commit", "first_route", first_route__isnull=False):
        route = each.first_route
        add(route, "commit", f"commit/{each.sha}/", route.pushed_at, route.author_id, each.subject)
    for each in rows("jobs.Job", "route", state="failed", fault__in=["route", "benchmark"]):
        if each.origin != "reseeded":
            at = each.finished_at or each.queued_at
            add(each.route, "failure", f"jobs/{each.id}/", at, each.route.author_id, each.message)
    for each in rows("checks.Check", "job__route", verdict="invalid"):
        route, problems = each.job.route, each.document.get("problems", [])[:5]
        add(route, "failure", f"checks/{each.id}/", each.created_at, route.author_id, *problems)
    Passage.objects.bulk_create(sorted(found, key=lambda each: each.at), batch_size=500)


class Migration(migrations.Migration):
    dependencies = [
        ("search", "0001_initial"),
        ("accounts", "0004_quota_shares"),
        ("adoptions", "0002_corrections"),
        ("checks", "0003_evidence"),
        ("issues", "0002_corrections"),
        ("jobs", "0007_agents"),
    ]
    operations = [migrations.RunPython(full_text.install), migrations.RunPython(fill)]
