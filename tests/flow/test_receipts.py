import hashlib

from tests.support import sums


def reproduced(site, user, check):
    started = user.post(f"checks/{check}/reproductions/")
    assert (started.status_code, started.json()["done"]) == (202, False)
    site.work()
    return user.get(f"checks/{check}/reproductions/{started.json()['job']['id']}/")


def test_a_receipt_names_what_was_checked(site):
    site.checked("near", {"a.txt": "60"})
    route = site.visitor.route("near")
    receipt = site.visitor.get(f"checks/{route['check']['id']}/receipt/")
    assert (receipt["commit"], receipt["score"]) == (route["head"], 90)
    assert receipt["outputs"] == {"answer.txt": f"sha256:{hashlib.sha256(b'60').hexdigest()}"}
    assert (list(receipt["job"]["data"]), receipt["verifier"]["digest"]) == (
        ["data/hint.txt"],
        route["check"]["verifier"]["digest"],
    )
    assert {"python", "numpy", "shoal"} <= set(receipt["job"]["versions"]) & set(receipt["verifier"]["versions"])


def test_a_rerun_reports_whether_it_agrees_and_changes_nothing(site):
    site.checked("steady", {"a.txt": "60"})
    site.checked("random", {"run.sh": 'n=$(date +%s%N); echo "60 $n -$n" > "$SHOAL_OUTPUT/answer.txt"'})
    steady, random = (site.visitor.route(branch)["check"]["id"] for branch in ("steady", "random"))
    before = site.visitor.get("routes/"), site.visitor.get("checks/")

    found = reproduced(site, site.outsider, steady)
    assert (found["done"], found["same_outputs"], found["same_score"]) == (True, True, None)
    found = reproduced(site, site.admin, random)
    assert (found["different_outputs"], found["same_score"], found["score"]) == (["answer.txt"], True, 90)
    assert site.agent.get(f"checks/{random}/reproductions/{found['job']['id']}/")["score"] is None
    assert "changes no result" in site.visitor.page(f"jobs/{found['job']['id']}/")
    assert (site.visitor.get("routes/"), site.visitor.get("checks/")) == before

    site.publish(sums.write(site.benchmark, {"data/hint.txt": "Other data"}))
    assert site.admin.post(f"checks/{steady}/reproductions/").json()["code"] == "outdated"
