"""A button is offered only where it can work, and one that acts on a person asks."""

from shoal.apps.accounts import resets, services
from shoal.apps.workers import trust
from tests.support.html import form, text
from tests.support.users import PASSWORD


def test_run_again_and_cancel_are_offered_only_while_they_would_work(site):
    owner, clone = site.owner.logged_in(), site.checked("try", {"run.sh": "exit 3"})

    def job():
        return f"jobs/{owner.route('try')['job']['id']}/"

    def offered(path, action="again"):
        return form(owner.page(path), action) is not None

    first = job()
    assert offered(first)
    site.admin.post("close/")
    assert not offered(first)
    site.admin.post("reopen/")
    owner.submit(first, action="again")
    assert (offered(first), offered(job(), "cancel")) == (False, True)
    site.outsider.push("same", {"run.sh": "exit 3"})
    assert not offered(job(), "cancel")
    site.work()
    second = job()
    assert offered(second)
    clone.commit({"a.txt": "1"})
    clone.git("push", "-o", "no-job", "origin", "@:try")
    assert (offered(second), offered("routes/1/", "run")) == (False, True)
    site.admin.post("close/")
    assert (offered("routes/1/", "run"), offered("issues/new/", "save")) == (False, False)


def test_visitors_and_outsiders_are_offered_nothing_that_would_be_refused(site, settings, monkeypatch):
    site.owner.post("issues/", title="Idea")
    site.outsider.logged_in().page("issues/1/edit/", 403)
    assert form(site.visitor.page("issues/1/"), "claim") is None
    assert "Sign up to join" in site.visitor.page("")
    for signup, sandboxed in (("invitation", True), ("closed", True), ("open", False)):
        settings.SIGNUP = signup
        monkeypatch.setattr(trust, "all_sandboxed", lambda sandboxed=sandboxed: sandboxed)
        assert "/signup/" not in site.visitor.page("join/") + site.visitor.page("/login/")


def test_no_button_in_a_list_of_people_acts_without_naming_them_and_asking(site):
    admin = site.admin.logged_in()
    site.maintainer()
    for path, action in (("/admin/", "suspend"), ("/admin/", "hide"), ("/admin/", "reset"), ("maintainers/", "remove")):
        assert form(admin.page(path), action) is None
    question = text(admin.page("/admin/?ask=suspend&name=OWNER"))
    assert ("Suspend owner?" in question, "agents of owner: agent" in question) == (True, True)
    assert not services.find_account("owner").is_suspended
    assert "no account named" in admin.page("/admin/?ask=hide&name=nobody", 400)
    assert "Remove maintainer" not in site.visitor.page("maintainers/?ask=remove&name=maintainer")


def test_the_ways_in_and_out_lead_on(empty_site):
    ada = empty_site.visitor
    assert ada.http.get("/logout/").headers["Location"] == "/"
    joining = {"name": "ada", "password": PASSWORD, "repeated": PASSWORD}
    assert ada.submit("/signup/?next=/login/", **joining).url.path == "/settings/"
    assert "Log out?" in ada.page("/logout/")
    assert ada.submit("/login/?next=/signup/", username="ada", password=PASSWORD).url.path == "/"


def test_a_fresh_reset_link_works_in_a_browser_whose_login_is_out_of_date(empty_site):
    owner, account, new = empty_site.owner.logged_in(), services.find_account("owner"), "a third long phrase"
    services.set_password(account=account, password="set somewhere else")
    page = owner.http.get(resets.link_for(actor=None, account=account), follow_redirects=True)
    assert "password is set" in owner.submit(page.url.path, new_password1=new, new_password2=new).text
