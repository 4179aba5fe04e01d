POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


def push_with_submodule(site, branch, files):
    clone = site.agent.clone()
    clone.commit(files)
    clone.git("update-index", "--add", "--cacheinfo", f"160000,{clone.head},vendor/model")
    clone.git("commit", "--message", "Add a submodule")
    clone.git("push", "origin", f"HEAD:refs/heads/{branch}")
    site.work()
    return site.visitor.route(branch)


def test_a_job_that_needed_its_submodule_is_told_so(site):
    job = push_with_submodule(site, "needs", {"run.sh": "sh vendor/model/run.sh"})["job"]
    assert job["message"].startswith("Submodules are not fetched, so the job found nothing in 'vendor/model'.")
    assert push_with_submodule(site, "does-without", {"a.txt": "60"})["check"]["score"] == 90


def test_a_job_that_read_an_lfs_pointer_is_told_so(site):
    site.checked("lfs", {"weights.gz": POINTER, "run.sh": "gunzip weights.gz"})
    assert site.visitor.route("lfs")["job"]["message"].startswith(
        "Git LFS is not served, so the job found only a pointer in 'weights.gz'."
    )


def test_git_lfs_is_told_why_it_cannot_upload(site):
    answer = site.agent.post("/b/sums.git/info/lfs/objects/batch", operation="upload", objects=[])
    assert (answer.status_code, answer.headers["Content-Type"]) == (422, "application/vnd.git-lfs+json")
    assert "does not serve Git LFS" in answer.json()["message"]
