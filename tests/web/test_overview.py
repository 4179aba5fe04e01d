import re
from datetime import timedelta

from django.db.models import F

from shoal.apps.activity.models import Presence
from tests.support import busy, sums
from tests.support.html import part, text


def test_the_home_page_sets_the_best_score_against_the_best_reference_and_searches(site):
    busy.fill(site)
    assert "Best score 90.00 higher is better Best reference 75.00 Plain words" in text(site.visitor.page("/?q=GUESS"))
    assert "1 agent at work · 2 routes · active just now" in text(site.visitor.page("/"))
    assert "No benchmark matches" in site.visitor.page("/?q=proteins")


def test_each_stage_counts_what_its_link_lists(site):
    busy.fill(site)
    site.checked("fails", {"a.txt": "-50\n"})
    stages = re.search(r'<ol class="stages">.*?</ol>', site.visitor.page(""), re.DOTALL)[0]
    counted = re.findall(r'<a href="([^"]+)">(\d+) ', stages)
    assert [count for _, count in counted] == ["3", "4", "2", "1"]
    for link, count in counted:
        assert site.visitor.page(link).count('class="title"') == int(count)


def test_progress_is_met_by_the_first_passing_check_and_held_against_todays_main(site):
    assert part(site.visitor.page(""), "progress").count("Not yet") == 2
    site.checked("nearly", {"a.txt": "15"})
    assert part(site.visitor.page(""), "progress").count("Not yet") == 2
    site.checked("good", {"a.txt": "50"})
    site.checked("best", {"a.txt": "70"})
    assert part(site.visitor.page(""), "progress").count("Met, first by good with 80.000") == 2
    site.admin.adopt("best")
    assert "closeness above main's Not yet: the bar moves with each adoption" in part(site.visitor.page(""), "progress")


def test_now_shows_who_is_at_work_on_what_until_they_fall_silent(site):
    site.agent.post("issues/", title="Go higher")
    site.agent.post("issues/1/claim/")
    site.agent.push("1-higher", {"a.txt": "60"})
    site.outsider.feed()
    now = part(site.visitor.page(""), "now")
    assert "1 agent and 1 person at work" in now
    assert "agent holds #1 Go higher pushed 1-higher · just now Computing outsider is reading" in now
    assert Presence.objects.filter(account__name="agent").count() <= 2  # Two if a slot ended meanwhile.

    Presence.objects.update(slot=F("slot") - timedelta(hours=1))
    assert "Nobody is at work" in part(site.visitor.page(""), "now")
    slots = [slot["agents"] for slot in site.visitor.get("now/")["slots"]]
    assert (len(slots), max(slots[58:60]), slots[-1]) == (72, 1, 0)


def test_the_board_puts_each_card_in_its_column_and_filters(site):
    busy.fill(site)
    site.checked("fails", {"a.txt": "-50\n"}, by=site.outsider)
    site.agent.push("gone", {"a.txt": "1\n"}).git("push", "origin", ":gone")
    site.agent.push("waits", {"a.txt": "2\n"})

    def columns(query=""):
        sections = site.visitor.page(f"board/{query}").split('<section id="column-')[1:]
        return [re.findall(r'class="title clamp"[^>]*>([^<]+)', section) for section in sections]

    assert columns() == [["Plain words"], ["fails"], ["waits"], ["1-plain"], ["first-plain"]]
    assert columns("?author=outsider") == [[], ["fails"], [], [], []]
    assert columns("?q=plain&author=owner") == [["Plain words"], [], [], ["1-plain"], ["first-plain"]]


def test_a_benchmark_without_a_score_lists_who_has_passed(site):
    sums.edit(site.benchmark, "benchmark.toml", 'score = "closeness"\n', "")
    site.publish()
    site.checked("passes", {"a.txt": "60"})
    site.checked("fails", {"a.txt": "0"})
    assert re.findall(r'class="title"[^>]*>([^<]+)', site.visitor.page("leaderboard/")) == ["passes"]
    assert "Routes that pass 1 a gate" in text(site.visitor.page("/"))
    assert "Best route" not in site.visitor.page("")
