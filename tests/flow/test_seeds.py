import pytest

from shoal.apps.jobs.models import Job
from tests.support import race, sums
from tests.support.race import SIGNAL

TELLS = """
echo "seed $SHOAL_SEED"; ls "$SHOAL_OUTPUT" left; : > left
echo $((60 + SHOAL_SEED % 10)) > "$SHOAL_OUTPUT/answer.txt"
"""


def test_a_job_runs_once_for_each_seed_and_gets_one_check_of_the_mean(site):
    site.checked("three", {"run.sh": TELLS, "shoal.toml": "seeds = 3"})
    check = site.visitor.route("three")["check"]
    seeds = site.visitor.get(f"checks/{check['id']}/receipt/")["job"]["seeds"]
    assert (len(set(seeds)), check["seeds"]) == (3, 3)
    assert check["score"] == pytest.approx(90 + sum(seed % 10 for seed in seeds) / 3, abs=0.05)
    assert sorted(check["outputs"]) == [f"seed-{number}/answer.txt" for number in (1, 2, 3)]
    log = site.visitor.request("GET", f"jobs/{check['job']}/log/").text
    assert all(f"seed {seed}" in log for seed in seeds)
    assert ("answer.txt" in log, log.count("cannot access 'left'")) == (False, 3)

    again = site.outsider.post(f"checks/{check['id']}/reproductions/").json()
    site.work()
    assert site.outsider.get(f"checks/{check['id']}/reproductions/{again['job']['id']}/")["same_outputs"]


def test_the_benchmark_may_ask_for_seeds_and_bound_them(site):
    toml = sums.FILES["benchmark.toml"].replace("[job]", "[job]\nseeds = 2\nmax_seeds = 4")
    site.publish(sums.write(site.benchmark, {"benchmark.toml": toml}))
    site.checked("plain", {"a.txt": "60"})
    site.checked("greedy", {"shoal.toml": "seeds = 5"})
    assert site.visitor.route("plain")["check"]["seeds"] == 2
    assert (
        "this benchmark allows 4" in site.visitor.get(f"jobs/{site.visitor.route('greedy')['job']['id']}/")["message"]
    )


def test_one_failed_run_fails_the_job(site):
    site.checked("broken", {"run.sh": "exit 3", "shoal.toml": "seeds = 3"})
    job = site.visitor.get(f"jobs/{site.visitor.route('broken')['job']['id']}/")
    assert (job["fault"], job["message"][:15]) == ("route", "In run 1 of 3: ")


def test_the_spread_between_seeds_widens_the_interval(empty_site):
    site = race.publish(empty_site)
    scaled = """awk -F, -v OFS=, 'NR > 1 { for (i = 2; i <= NF; i++) $i *= ENVIRON["SHOAL_SEED"] / 996 } 1' guess.csv"""
    site.checked("steady", race.route(0.5 * SIGNAL) | {"shoal.toml": "seeds = 3"})
    site.agent.push(
        "shaky",
        race.route(SIGNAL) | {"shoal.toml": "seeds = 3", "run.sh": f'{scaled} > "$SHOAL_OUTPUT/prediction.csv"'},
    )
    Job.objects.filter(state="queued").update(seeds=[0, 500, 996])
    site.work()
    steady, shaky = (site.visitor.route(branch)["check"] for branch in ("steady", "shaky"))
    widths = [each["interval"]["high"] - each["interval"]["low"] for each in (steady, shaky)]
    assert widths[1] > 3 * widths[0]
    assert (steady["versus_main"]["verdict"], shaky["versus_main"]["verdict"]) == ("better", "tie")
