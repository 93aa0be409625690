"""What `berm review` finds where git matters: history, attributes, modes, sizes and submodules. The cases of each rule
are in tests/unit/review_test.cpp."""

import json
import random
import string

from world import FIX


def token(seed):
    return "ghp_" + "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=36))


def review(w, script, *options, status=1):
    """The serious findings on a task that runs the script, and all that was printed."""
    name = f"t{len(w.started)}"
    w.box(script, "--name", name, *options)
    done = w.berm("review", name, "--json", status=status)
    findings = json.loads(done.out)["findings"]
    return {(f["kind"], f["severity"], f["path"]) for f in findings if f["severity"] != "note"}, done.out


def test_a_secret_is_found_in_any_commit_and_never_shown(w):
    w.write("old.txt", token("old"))
    w.host("git add -A && git commit -qm old")
    assert review(w, f"git mv old.txt moved.txt; echo ghp_{'x' * 36} > sample; {FIX}", status=0)[0] == set()

    found, said = review(w, f"""
        echo {token(1)} > dropped; git add dropped; git commit -qm add; git rm -q dropped; git commit -qm 'drop {token(2)}'
        git checkout -qb side; echo {token(3)} > aside; git add aside; git commit -qm aside; git checkout -q -
        git merge -q -s ours --no-ff --no-commit side; echo {token(4)} > merged; git add merged; git commit -qm merge
        rm merged; echo {token(5)} | iconv -t UTF-16 > uncommitted""")
    assert found == {("secret", "block", path) for path in ("dropped", None, "aside", "merged", "uncommitted")}
    assert not any(token(seed)[4:12] in said for seed in range(1, 6))


LOGINS = {
    ".netrc": "machine api.test login ann password tulip-42",
    "_netrc": "\ufeffmachine api.test\r\n  login ann\r\n  password rose\r",
    ".pgpass": "# the shop\ndb:5432:*:ann:tulip-42",
    ".git-credentials": "https://ann:tulip@git.test",
    "web/.htpasswd": "ann:$apr1$c0Wn7tUl$ipTulipTulipTulipTuli.",
    ".pypirc": "[pypi]\nusername = ann\npassword = tulip-43",
    ".npmrc": "//npm.test/:_password=dHVsaXA=",
    ".my.cnf": "[client]\npassword=tulip-44",
    ".env": "DB_PASSWORD=tulip-45",
    ".aws/credentials": "[default]\naws_secret_access_key = tulip-46",
    ".docker/config.json": '{"auths": {"hub.test": {"auth": "YW5uOnR1bGlw"}}}',
    ".kube/config": "users:\n- user:\n    token: tulip-47",
    ".m2/settings.xml": "<server><password>tulip-48</password></server>",
    "config/master.key": "tulip-49",
}
NO_LOGINS = {
    ".netrc.example": LOGINS[".netrc"],
    "tests/data/.netrc": LOGINS[".netrc"],
    "a/.netrc": "machine api.test login ann password ${TOKEN}",
    "a/.npmrc": "//npm.test/:_authToken=${NPM_TOKEN}\nalways-auth=true",
    "a/.env": "PORT=80\nDB_PASSWORD=\nAPI_KEY=your-api-key",
    "a/.m2/settings.xml": "<server><password>${env.PASSWORD}</password></server>",
}


def test_a_file_of_logins_is_found_whatever_its_password(w):
    def adding(files):
        for name, text in files.items():
            w.write(w.home / "files" / name, text + "\n")
        found, said = review(w, "cp -r ~/files/. .; git add -Af; git commit -qm files", "--copy", w.home / "files", status=None)
        w.host("rm -r ~/files")
        assert "tulip" not in said
        return {path for kind, _, path in found if kind == "secret"}

    assert adding(LOGINS) == set(LOGINS)
    assert adding(NO_LOGINS) == set()


def test_no_attribute_name_or_size_hides_a_change(w):
    w.write(".gitattributes", "* -diff\n")
    w.host("git add -A && git commit -qm attributes")
    assert review(w, f"{FIX}; ln -s src/greet.py link; seq 1000 > large", status=0)[0] == set()

    found, _ = review(w, r"""
        echo 'x = f()  # type: ignore' | tee -a src/greet.py > "$(printf ':a\nb.py')"; sed -i s/Hello/Helo/ test_greet.py
        ln -s /etc/passwd link; cp /bin/true tool; yes | head -c 17M > large; echo '{' > package.json""")
    assert {(kind, path) for kind, _, path in found} == {
        ("suppression", "src/greet.py"), ("suppression", ":a\nb.py"), ("hidden-text", ":a\nb.py"), ("link", "link"),
        ("weakened-test", "test_greet.py"), ("binary", "tool"), ("executable", "tool"), ("unread", "large"),
        ("unread", "package.json"), ("weakened-test", "package.json")}


def test_frozen_tests_cover_the_test_script_and_not_the_rest_of_a_manifest(w):
    w.write("package.json", '{"version": "1", "scripts": {"test": "jest"}}')
    w.host("git add -A && git commit -qm package")
    assert review(w, "sed -i s/1/2/ package.json", "--freeze", "@tests", status=0)[0] == set()
    assert ("frozen", "block", "package.json") in review(w, "sed -i s/jest/true/ package.json", "--freeze", "@tests")[0]


def test_a_submodule_is_read_or_said_to_be_unread(w):
    w.host("git init -q ../lib && cd ../lib && echo x > a.py && git add -A && git commit -qm first")
    w.host("git -c protocol.file.allow=always submodule add -q ../lib lib && git commit -qm lib")
    assert review(w, "echo y >> lib/a.py", status=0)[0] == set()

    found, _ = review(w, f"echo 'y  # type: ignore' >> lib/a.py; echo {token(1)} > lib/key")
    assert found == {("suppression", "ask", "lib/a.py"), ("secret", "block", "lib/key")}
    w.host("git submodule deinit -q lib")
    assert [(f["kind"], f["path"]) for f in w.json("review", status=1)["findings"]] == [("unread", "lib")]
