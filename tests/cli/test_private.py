from shoal.demo.agents import Script, attempt


def test_joining_and_the_demos_agents_work_on_a_private_site(site, cli, settings, tmp_path):
    settings.REQUIRE_LOGIN = True
    assert site.visitor.request("GET", "/b/sums/activity.json?after=999&wait=60").status_code == 401
    assert site.visitor.http.get("/b/sums/activity.atom", auth=("any", site.agent.token)).status_code == 200
    cli("join", f"{site.url}/b/sums/", "--token-stdin", input=site.agent.token)
    assert (tmp_path / "work/sums/data/hint.txt").exists()
    site.admin.push("with-script", {"run.py": ""})
    site.admin.clone().git("push", "origin", "origin/with-script:refs/heads/main")
    (tmp_path / "example.py").write_text("print()\n")
    script = Script("agent", "nothing", "example")
    assert attempt(script, url=site.url, token=site.agent.token, slug="sums", examples=tmp_path) == "1-example"
    assert site.agent.route("1-example")["author"] == "agent"
