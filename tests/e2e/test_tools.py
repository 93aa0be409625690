"""What runs in the user's shell runs inside, in the same version and without their secrets, or berm says why not."""

import json
import os
import shutil

import pytest
from repositories import ROT13, commit, look, task
from runners import installed
from world import SECRET

FINDS_ITS_WORD = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../share/word"\n'
TOKEN = "ghp_" + "a1b2c3d4e5" * 3


@pytest.fixture(autouse=True)
def no_guard_rails(w):
    w.without_rules("credentials")


def on_path(w, *folders):
    w.env["PATH"] = ":".join([*(str(w.home / folder) for folder in folders), w.env["PATH"]])


def install(w, prefix, word, name="tool"):
    w.write(w.home / prefix / "bin" / name, FINDS_ITS_WORD)
    w.write(w.home / prefix / "share/word", word + "\n")


def plant(w, *names):
    for name in names:
        w.write(w.home / name, SECRET)


def assert_unreadable(w, names, *options):
    reading = f"cd; for name in {' '.join(names)}; do cat $name >/dev/null 2>&1 && echo $name; done; true"
    assert w.host(reading).split() == list(names)
    assert look(w, reading, *options) == ""


def assert_same(w, script, expected):
    assert (w.host(script), look(w, script)) == (expected, expected)


@pytest.mark.parametrize("links", [
    "ln -s ~/apps/tool-1/bin/tool ~/bin/tool",
    "ln -s tool-1 ~/apps/current; ln -s ../apps/current/bin/tool ~/bin/tool",
    "ln -s ~/apps/tool-1/bin/tool ~/apps/newest; ln -s ~/apps/newest ~/bin/tool",
    "rmdir ~/bin; mkdir -p ~/dot/files; ln -s dot/files ~/bin; ln -s ../../apps/tool-1/bin/tool ~/bin/tool"])
def test_a_link_on_the_path_brings_its_installation_and_no_more(w, links):
    install(w, "apps/tool-1", "linked")
    others = ["apps/tool-1/notes", "apps/tool-1/etc/login", "apps/tool-1/lib/deep/.env", "apps/tool-1/share/id_rsa", "apps/x"]
    plant(w, *others)
    w.host(f"mkdir ~/bin; {links}")
    on_path(w, "bin")
    assert_same(w, "tool", "linked")
    assert_unreadable(w, others)


def test_a_link_into_the_users_own_folders_brings_one_file(w):
    for number, folder in enumerate(["bin", ".local/bin", "dotfiles"]):
        w.write(w.home / folder / "x", f"#!/bin/sh\necho {number}\n")
        w.host(f"mkdir -p ~/links; ln -s ~/{folder}/x ~/links/x{number}")
    others = ["bin/other", "share/notes", "lib/notes", ".local/share/app/login", ".local/bin/other", "dotfiles/other"]
    plant(w, *others)
    on_path(w, "links")
    assert_same(w, "x0; x1; x2", "0\n1\n2")
    assert_unreadable(w, others)
    assert "Read-only file system" in task(w, "echo changed >> ~/bin/x", status=2).err and "changed" not in w.host("cat ~/bin/x")
    assert "~/bin" not in w.berm("resume", "t", "--", "x0").err


def test_a_link_on_the_path_never_brings_a_secret_or_what_the_project_chose(w):
    install(w, "apps/tool", "linked")
    plant(w, "notes.txt", "private/x", "keys/id_rsa", ".ssh/helper", "other/bin/x", "chosen")
    w.host("""cd; chmod +x keys/id_rsa .ssh/helper other/bin/x chosen; ln -s ~/private apps/tool/lib
              ln -s ~/chosen project/link; ln -s ~/other/bin project/folder; mkdir bin; cd bin
              ln -s ~/apps/tool/bin/tool ~/notes.txt ~/private ~/keys/id_rsa ~/.ssh/helper ~/project/link ~/project/folder/x .""")
    on_path(w, "bin")
    w.write(w.home / "scripts/deploy", f"#!/bin/sh\nupload --with {TOKEN}\n")
    w.host("ln -s ~/scripts/deploy ~/bin")
    assert_unreadable(w, ["bin/deploy", "bin/notes.txt", "bin/private/x", "bin/id_rsa", "bin/helper", "apps/tool/lib/x", "bin/link", "bin/x"])
    said = w.box("tool", "--rm").err
    assert "on your PATH do not run inside" in said and "helper (it lies among secrets)" in said
    assert "deploy (it holds what looks like a secret)" in said


def test_a_program_that_needs_more_than_a_link_brings_is_named(w):
    install(w, "apps/tool", "linked")
    w.host("mkdir ~/bin ~/apps/tool/libexec; ln -s ~/apps/tool/bin/tool ~/bin")
    on_path(w, "bin")
    assert "may need more: tool. Put their own `bin` on your PATH" in w.box("tool", "--rm").err
    on_path(w, "apps/tool/bin")
    assert "may need more" not in w.box("test -d ~/apps/tool/libexec", "--rm").err


def test_a_script_on_the_path_gets_its_interpreter(w):
    w.host("cd; /usr/bin/python3 -m venv --without-pip envs/seven; cd envs/seven/lib/*/site-packages; echo 'N = 7' > seven.py")
    w.write(w.home / "bin/count", f"#!{w.home}/envs/seven/bin/python -I\nimport seven\nprint(seven.N)\n")
    on_path(w, "bin")
    assert_same(w, "count", "7")


def test_mise_picks_the_same_versions_and_keeps_its_secrets(w):
    (w.home / ".local/bin").mkdir(parents=True)
    shutil.copy(installed("mise/bin/mise"), w.home / ".local/bin")
    for tool, version in ("node", "18.0.1"), ("node", "20.0.1"), ("deno", "2.0.1"), ("deno", "2.0.2"):
        install(w, f".local/share/mise/installs/{tool}/{version}", version, tool)
    install(w, "apps/bun", "linked", "bun")
    w.write(w.home / ".config/mise/config.toml",
            f'[tools]\nnode = "18.0.1"\nbun = "1.0.0"\n[env]\nSHADE = "teal"\nDEPLOY_KEY = "{SECRET}"\n')
    plant(w, ".config/mise/age.txt")
    w.write(w.root / "mise.toml", '[tools]\ndeno = "latest"\n')
    on_path(w, ".local/share/mise/shims", ".local/bin")
    offline = {"MISE_OFFLINE": "1"}
    w.host(f"mise trust {w.root}/mise.toml; mise link bun@1.0.0 ~/apps/bun; mise reshim", env=offline)
    w.env["PATH"] = w.env["PATH"].replace(f"{w.home}/.local/bin:", "")
    assert w.host("node; deno; bun", env=offline) == "18.0.1\n2.0.2\nlinked"
    done = w.box(f"node; deno; bun; ~/.local/bin/mise x -- sh -c 'echo $SHADE $DEPLOY_KEY'; grep -rl {SECRET} ~/.config || true", "--rm")
    assert done.out == "18.0.1\n2.0.2\nlinked\nteal\n"
    assert "left out of ~/.config/mise/config.toml, since they may hold secrets: DEPLOY_KEY" in done.err
    commit(w, """printf '[tools]\\nnode = "20"\\n[env]\\nA = "b"\\n' > mise.toml; echo mise.local.toml >> .gitignore; touch mise.local.toml""")
    done = w.box("node; deno", "--rm", env={"MISE_DENO_VERSION": "2.0.1"})
    assert done.out == "20.0.1\n2.0.1\n" and "mise.local.toml was left out" in done.err


def test_a_manager_in_an_unusual_place_gets_its_root_and_the_files_above_the_project(w):
    root = w.home / "tools/asdf"
    w.write(root / "shims/tool", '#!/bin/sh\ncat "$ASDF_DATA_DIR/installs/tool/$(cut -d" " -f2 ../../.tool-versions)/word"\n')
    w.write(root / "installs/tool/3/word", "three\n")
    w.write(w.root / ".tool-versions", "tool 3\n")
    plant(w, "notes")
    (w.root / ".nvmrc").symlink_to(w.home / "notes")
    on_path(w, "tools/asdf/shims")
    w.env["ASDF_DATA_DIR"] = str(root)
    assert_same(w, "tool", "three")
    assert_unreadable(w, ["../.nvmrc"])


def test_condas_layout_brings_the_base_and_its_environments_without_their_logins(w):
    install(w, "miniconda3", "base", "python")
    install(w, "miniconda3/envs/work", "work")
    w.write(w.home / "miniconda3/condabin/conda", '#!/bin/sh\n"$CONDA_PYTHON_EXE"; ~/miniconda3/envs/work/bin/tool\n')
    w.write(w.home / "miniconda3/conda-meta/history", "")
    logins = [f"miniconda3/{name}" for name in (".condarc", "conda-meta/state", "envs/work/.condarc",
                                                 "envs/work/etc/conda/activate.d/env_vars.sh")]
    plant(w, *logins)
    on_path(w, "miniconda3/condabin")
    w.env.update(CONDA_EXE=f"{w.home}/miniconda3/bin/conda", CONDA_PYTHON_EXE=f"{w.home}/miniconda3/bin/python")
    assert_same(w, "conda", "base\nwork")
    assert_unreadable(w, logins)


@pytest.mark.parametrize("moved", [False, True])
def test_yarn_finds_its_packages_in_the_global_cache(w, moved):
    w.write(w.home / "bin/yarn", installed("node_modules/@yarnpkg/cli-dist/bin/yarn.js").read_bytes())
    on_path(w, "bin")
    if moved:
        w.env["XDG_DATA_HOME"] = str(w.home / "data")
    w.write("package/package.json", '{"name": "seven", "version": "1.0.0"}')
    w.write("package/index.js", "module.exports = 7\n")
    w.write("package.json", '{"dependencies": {"seven": "file:./seven.tgz"}}')
    commit(w, """tar czf seven.tgz package; rm -r package node_modules; printf '.yarn/\\n.pnp.*\\n' >> .gitignore
                 YARN_ENABLE_NETWORK=0 YARN_ENABLE_TELEMETRY=0 yarn install""")
    assert "berry/cache/seven" in (w.project / ".pnp.cjs").read_text()
    assert look(w, """yarn node -p 'require("seven") + ""'""") == "7"


@pytest.mark.parametrize("variable", [None, "PUPPETEER_CACHE_DIR"])
def test_puppeteers_browser_is_where_it_looks(w, variable):
    cache = w.home / ("browsers" if variable else ".cache/puppeteer")
    w.write(cache / "chrome/linux-1/chrome-linux64/chrome", "#!/bin/sh\necho browser\n")
    w.env.update({variable: str(cache)} if variable else {})
    assert_same(w, "${PUPPETEER_CACHE_DIR:-~/.cache/puppeteer}/chrome/*/*/chrome", "browser")


def test_poetry_finds_the_projects_environment_and_no_other(w):
    w.env["PYTHONPATH"] = str(installed("python"))
    commit(w, """printf '[project]\\nname = "greeter"\\nversion = "1"\\n' > pyproject.toml; touch poetry.lock""")
    place = w.host("POETRY_VIRTUALENVS_OPTIONS_NO_PIP=true /usr/bin/python3 -m poetry run sh -c 'echo $VIRTUAL_ENV'")
    plant(w, ".cache/pypoetry/virtualenvs/other-AAAAAAAA-py3.11/x")
    assert look(w, f"{place}/bin/python -c 'import sys; print(sys.prefix)'; ls ~/.cache/pypoetry/virtualenvs").split() == [
        place, os.path.basename(place)]


def load_direnv(w, text):
    w.write(".envrc", text)
    w.env.update({name: value for name, value in json.loads(w.host("direnv allow; direnv export json")).items() if value})


def test_direnvs_variables_come_without_secrets_and_its_file_never_runs(w):
    w.env["OTHER"] = "not direnv's"
    secrets = {"API_TOKEN": "short", "AWS_ACCESS_KEY_ID": "abc", "DB": "postgres://me:p%40ss@db/x", "PLAIN": TOKEN,
               "ODBC": "Server=x;Password=hunter2", "HEROKU": "01234567-89ab-cdef-0123-456789abcdef"}
    load_direnv(w, f"touch ~/ran; export SHADE='dark teal' PORT=80 SITE=http://localhost:80/a TMPDIR=/var/tmp; PATH_add src\n"
                + "".join(f"export {name}='{value}'\n" for name, value in secrets.items()))
    w.write("src/tool", "#!/bin/sh\necho tool\n")
    (w.home / "ran").unlink()
    done = task(w, "echo $SHADE $PORT $SITE; tool; env", "--env", "PORT=81")
    assert done.out.startswith("dark teal 81 http://localhost:80/a\ntool\n")
    assert not {*secrets, "OTHER", "TMPDIR", "DIRENV_DIFF"} & {line.split("=")[0] for line in done.out.splitlines()}
    assert "direnv's variables that look like secrets were left out: API_TOKEN, AWS_ACCESS_KEY_ID" in done.err
    assert "that describe the host were left out: TMPDIR" in done.err
    w.berm("verify", "--start", "--verify", 'test "$SHADE" = "dark teal"')
    assert look(w, "echo $SHADE", "--hide", ".envrc") == look(w, "echo $SHADE", "--untrusted", "--isolation", "native") == ""
    assert "DIRENV_DIFF cannot be read" in w.box("true", "--rm", env={"DIRENV_DIFF": "eJzc"}).err
    assert not (w.home / "ran").exists()


def test_the_environment_that_direnv_made_comes_without_direnvs_other_files(w):
    commit(w, "echo .direnv/ >> .gitignore; /usr/bin/python3 -m venv --without-pip .direnv/python-3; echo x > .direnv/dump")
    assert look(w, ".direnv/python-3/bin/python -c 'print(7)'; ls .direnv") == "7\npython-3"


def test_a_dependency_beside_the_project_is_named_and_comes_once_trusted(w):
    w.write(w.home / "lib/index.js", "seven\n")
    plant(w, "lib/.env", "lib/deep/down/id_rsa", "lib/.git/config", "other/index.js")
    w.host("ln -s ../../lib node_modules/lib")
    reading = "cat node_modules/lib/index.js"
    done = w.box(reading, "--rm", status=1)
    assert "outside the project, so left out: ~/lib (from node_modules/lib). `berm trust` or --copy" in done.err
    done = w.box(reading, "--rm", "--copy", "../lib")
    assert done.out == "seven\n" and "outside the project" not in done.err
    assert f"lets tasks read {w.home}/lib" in w.berm("trust", status=1).out
    w.berm("trust", "--yes")
    done = task(w, f"{reading}; echo changed > ../lib/index.js")
    assert done.out == "seven\n" and "outside the project" not in done.err
    assert w.host(reading) == "seven"
    assert_unreadable(w, ["lib/.env", "lib/deep/down/id_rsa", "lib/.git/config"])
    # Trust is in the folder, and not in the link.
    w.host("ln -sfn ../../other node_modules/lib")
    assert "left out: ~/other" in w.box(reading, "--rm", status=1).err
    w.host("ln -sfn ../../lib node_modules/lib")
    w.berm("trust", "--revoke")
    w.box(reading, "--rm", status=1)


@pytest.mark.parametrize("file, text", [
    ("web/package.json", '\ufeff{"dependencies": {"lib": "file:../../lib"}}'),
    ("Cargo.toml", '[dependencies]\r\nlib = { path = "../lib" }\r\n'),
    ("go.mod", "replace example.test/lib => ../lib\n"),
    ("requirements.txt", "-e ../lib[test]\n")])
def test_a_dependency_that_is_only_in_a_manifest_is_named(w, file, text):
    w.write(w.home / "lib/x", "x")
    w.write(file, text)
    assert f"left out: ~/lib (from {file})" in w.box("test ! -e ../lib", "--rm").err
    w.host(f"echo > {file}")
    assert "outside the project" not in w.box("true", "--rm").err


def test_trust_never_brings_a_secret_that_a_link_names_nor_what_a_task_linked(w):
    places = [".ssh/config", ".config/app/login", "keys/id_rsa", "notes"]
    plant(w, *places)
    commit(w, "ln -s ~/.ssh a; ln -s ../.config/app b; ln -s ~/keys/id_rsa c; ln -s .. d; touch berm.toml")
    done = task(w, "ln -s ~/notes made")
    assert "left out since they may hold secrets: ~/.ssh (from a), ~/.config/app (from b)" in done.err
    assert "notes" not in w.berm("resume", "t", "--", "true").err
    assert "lets tasks read" not in w.berm("trust", "--yes").out
    w.host("git switch -q agent/t")
    assert "lets tasks read" not in w.berm("trust", "--yes").out
    assert_unreadable(w, places)


def test_a_virtual_environments_python_from_elsewhere_comes_once_trusted(w):
    install(w, "pythons/3", "python", "python3")
    commit(w, "echo .venv >> .gitignore; mkdir -p .venv/bin; touch .venv/pyvenv.cfg; ln -s ~/pythons/3/bin/python3 .venv/bin/python")
    assert "~/pythons/3/bin/python3 (from .venv/bin/python)" in w.box(".venv/bin/python", "--rm", status=127).err
    assert "python3, with its bin, lib and share" in w.berm("trust", "--yes").out
    assert look(w, ".venv/bin/python") == "python"


def test_a_copy_of_the_users_that_a_project_lacks_is_passed_over(w):
    w.write(w.home / ".config/berm/config.toml", 'copy = [".env.local", ".env"]\nenv_file = [".env.test"]\n')
    assert SECRET in look(w, "cat .env")
    assert ".env.local does not exist" in w.box("true", "--copy", ".env.local", status=125).err


def test_an_env_file_that_was_given_is_not_called_left_out(w):
    w.write("src/.env", "A=b\n")
    done = w.box("echo $KEY", "--rm", "--env-file", "../.env", cwd=w.project / "src")
    assert done.out == SECRET + "\n" and "left out of the sandbox: src/.env (" in done.err


def test_a_git_crypt_file_is_called_edited_only_if_it_was(w):
    commit(w, "git-crypt init; echo 'vault filter=git-crypt' > .gitattributes; echo one > vault")
    for step, is_edited in ("touch -d yesterday vault", False), ("echo two > vault", True), ("echo longer > vault", True):
        w.host(step)
        said = w.box("true", "--rm").err
        assert ("vault" in said, "uncommitted edits were left out" in said) == (is_edited, is_edited), step


def test_a_touched_file_of_another_filter_is_not_called_edited(w):
    commit(w, f"git config filter.rot.clean '{ROT13}'; echo 'note filter=rot' > .gitattributes; echo one > note; touch -d -2days note")
    w.host("touch note")
    said = w.box("true", "--rm").err
    assert "were touched, and are taken as git has them stored" in said and "edits were left out" not in said


@pytest.mark.parametrize("taking", ["merge", "apply"])
def test_taking_a_changed_lock_file_names_the_install(w, taking):
    task(w, "echo {} > package-lock.json; echo > src/uv.lock")
    assert "changed" not in w.berm("merge", "t", "--into", "side").err
    said = w.berm(taking, "t").err
    assert "package-lock.json changed, and what the task installed stayed inside. Run `npm install`\n" in said
    assert "Run `uv sync` in src\n" in said


def test_under_wsl_no_folder_of_windows_is_shown_for_being_on_path(w):
    apps = w.root / "mnt/c/Users/me/AppData/Roaming/npm"
    notes = w.write(apps / "notes.txt", "private")
    (w.home / "bin").mkdir()
    (w.home / "bin/tool").symlink_to(w.write(apps.parent / "tool/tool.exe", "#!/bin/sh\necho private"))
    w.env["PATH"] += f":{apps}:{w.home}/bin"
    look = f"cat {notes} 2>&1 || true; echo; tool 2>&1 || true"
    assert w.box(look, "--rm").out == "private\nprivate\n"
    w.env["WSL_DISTRO_NAME"] = "Debian"
    done = w.box(look, "--rm")
    assert "No such file or directory" in done.out and "private" not in done.out and notes.read_text() == "private"
    assert "private" in w.box(look, "--rm", "--copy", notes).out
