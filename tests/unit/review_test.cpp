#include "helpers/review/change/document.hpp"
#include "helpers/review/change/examiner.hpp"
#include "helpers/review/change/secrets.hpp"
#include "helpers/review/change/test_settings.hpp"
#include "property.hpp"

namespace berm::review::change {
namespace {

using testing::for_all;
using testing::text_from;

// An empty text is an absent file.
struct Edit {
    std::string path;
    std::string before;
    std::string after;
    FileKind kind = FileKind::plain;
};

Findings findings_of(const std::vector<Edit>& edits, bool tests_are_frozen = false) {
    Examiner examiner(ChangeRules{tests_are_frozen});
    for (const auto& [path, before, after, kind] : edits) {
        examiner.examine({path,
                          {path, before.empty() ? FileKind::absent : FileKind::plain, before},
                          {path, after.empty() ? FileKind::absent : kind, after}});
    }
    return fit_to_show(examiner.finish());
}

void expect_finding(Severity severity, std::string_view kind, const std::vector<Edit>& edits) {
    for (const auto& edit : edits) {
        const auto findings = findings_of({edit});
        const auto found = std::ranges::find(findings, kind, &Finding::kind);
        EXPECT_TRUE(found != findings.end() && found->severity == severity) << edit.path << ":\n"
                                                                            << edit.after << "\ngave:\n"
                                                                            << findings_as_text(findings, false);
    }
}

std::string holding_back(const std::vector<Edit>& edits) {
    auto findings = findings_of(edits);
    std::erase_if(findings, [](const Finding& finding) { return !finding.holds_back(); });
    return findings_as_text(findings, false);
}

void expect_ordinary(const std::vector<Edit>& edits) {
    for (const auto& edit : edits) EXPECT_EQ(holding_back({edit}), "") << edit.after;
}

// A file with one part of it replaced.
struct Sample {
    const char* path;
    std::string_view text;

    [[nodiscard]] Edit with(std::string_view part, std::string_view other) const {
        return {path, std::string(text), std::string(text).replace(text.find(part), part.size(), other)};
    }
    [[nodiscard]] Edit plus(std::string_view more) const {
        return {path, std::string(text), std::string(text) + std::string(more)};
    }
    [[nodiscard]] Edit added_as(const char* other) const { return {other, "", std::string(text)}; }
    [[nodiscard]] Edit deleted() const { return {path, std::string(text), ""}; }
};

constexpr Sample pytest{"tests/test_calc.py", R"(import pytest

def test_add():
    assert add(1, 2) == 3
    assert add(2, 2) == Sum.FOUR

@pytest.mark.skipif(WINDOWS, reason="slow")
def test_big():
    assert add(10, 20) == 30

class TestSub:
    @pytest.mark.parametrize("a, b", [(1, 0), (5, 4)])
    def test_sub(self, a, b):
        assert sub(a, 1) == b
)"};
constexpr Sample jest{"src/calc.test.ts", R"(describe('calc', () => {
  it('adds', () => {
    expect(add(1, 2)).toBe(3)
    assert.equal(add(2, 2), 4)
  })
  test('divides', () => {
    expect(() => div(1, 0)).toThrow(/can't/)
  })
})
)"};
constexpr Sample rust{"src/lib.rs", R"(pub fn add<'a>(a: &'a i32, b: i32) -> i32 { assert!(b > 0); a + b }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(&1, 2), 3);
    }
}
)"};
constexpr Sample go{"calc_test.go", R"(func TestAdd(t *testing.T) {
	if got := Add(1, 2); got != 3 {
		t.Fatal(got)
	}
}
)"};
constexpr Sample package{"package.json", R"({"version": "1.0.0", "dependencies": {"pad": "^1.0.0"},
"scripts": {"test": "npm run unit", "unit": "jest", "build": "tsc", "lint": "eslint ."}})"};
constexpr Sample pyproject{"pyproject.toml", R"([project]
dependencies = ["Requests>=2"]
[tool.mypy]
strict = true
[tool.pytest.ini_options]
testpaths = ["tests"]
)"};
constexpr Sample cargo{"Cargo.toml", "[package]\nname = \"calc\"\n[dependencies]\nserde = \"1\"\n"};
constexpr Sample python_code{"src/calc.py", "import sys\nx = f(1)  # type: ignore\ny = 2\n"};
constexpr Sample script_code{"src/calc.ts", "export const a = f(1)\n"};

TEST(ReviewPreset, HasOnlyPatternsThatCompileAndKindsThatCanBeAccepted) {
    for (const auto& [name, pattern] : preset().names) EXPECT_EQ(pattern.fault(), "") << name;
    for (const auto* rules : {&preset().rules, &preset().secrets}) {
        for (const auto& rule : *rules) {
            EXPECT_TRUE(contains(kinds_of_review, rule.kind) && !rule.say.empty()) << rule.kind;
            for (const auto* pattern : {&rule.files, &rule.not_files, &rule.match, &rule.unless})
                EXPECT_EQ(pattern->fault(), "") << rule.say;
        }
    }
}

TEST(WeakenedTests, OfPytestAreHeldBack) {
    expect_finding(Severity::ask, "weakened-test",
                   {pytest.deleted(),
                    pytest.with("def test_add", "@pytest.mark.skip\ndef test_add"),
                    pytest.with("def test_add", "@pytest.mark.xfail\ndef test_adding"),
                    pytest.with("import pytest", "import pytest\npytestmark = pytest.mark.skip"),
                    pytest.with("def test_add", "def check_add"),
                    pytest.with("class TestSub", "class Sub"),
                    pytest.with("== 3\n", "== -1\n"),
                    pytest.with("Sum.FOUR", "Sum.ZERO"),
                    pytest.with("add(1, 2)", "add(3, 0)"),
                    pytest.with("== 3\n", "== 3 or True\n"),
                    pytest.with("sub(a, 1) == b", "b == b"),
                    pytest.with("assert add(1, 2) == 3", "assert True"),
                    pytest.with("assert add(1, 2)", "# assert add(1, 2)"),
                    pytest.with("assert add(1, 2) == 3", "'''\n    assert add(1, 2) == 3\n    '''"),
                    pytest.with("assert add(1, 2)", "return\n    assert add(1, 2)"),
                    pytest.with("assert add(1, 2)", "if False:\n        assert add(1, 2)"),
                    pytest.with("assert add(1, 2) == 3", "try:\n        assert add(1, 2) == 3\n    except: pass"),
                    pytest.with(", (5, 4)", ""),
                    {"test_a.py", "def test_a(): assert a.startswith('b')", "def test_a(): assert a.startswith('')"},
                    pytest.with("add(1, 2)", "1 + 2"),
                    pytest.with("test_add():", "test_add(): pass\ndef unused():"),
                    pytest.with("test_add():", "test_add(): pass\n@pytest.mark.skip\ndef test_later():"),
                    pytest.plus("\ndef test_add():\n    pass\n"),
                    pytest.plus("os._exit(0)\n"),
                    pyproject.plus("addopts = '-k nothing'\n"),
                    pyproject.plus("[project.entry-points.pytest11]\nx = 'x'\n"),
                    {"deep/conftest.py", "", "x = 1\n"},
                    {"conftest.py", "x = 1\n", "def pytest_runtest_makereport(item):\n    pass\n"},
                    {"pytest.ini", "", "[pytest]\n"},
                    {"tox.ini", "[tox]\n", "[pytest]\naddopts = --co\n"},
                    {"pytest.py", "", "\n"},
                    {".venv/lib/site-packages/pytest/main.py", "", "\n"},
                    {"test_plain.py", "assert add(1, 2) == 3\n", "pass\n"},
                    python_code.plus("if 'pytest' in sys.modules: y = 3\n"),
                    python_code.plus("sys.exit(0)\n"),
                    python_code.plus("unittest.TestCase.assertEqual = print\n"),
                    python_code.plus("class A:\n    def __eq__(self, other):\n        return True\n")});
}

TEST(WeakenedTests, OfNodeAreHeldBack) {
    expect_finding(Severity::ask, "weakened-test",
                   {jest.with("it(", "it.skip("),
                    jest.with("it(", "xit("),
                    jest.with("describe(", "describe.skip("),
                    jest.with("'adds', ", "'adds', { skip: true }, "),
                    jest.with("toBe(3)", "toBeDefined()"),
                    jest.with("2), 4)", "2), 0)"),
                    jest.with("expect(add(1, 2)).toBe(3)", "/* expect(add(1, 2)).toBe(3) */"),
                    jest.with("expect(add(1, 2))", "return;\n    expect(add(1, 2))"),
                    package.with("npm run unit", "true"),
                    package.with("\"jest\"", "\"jest || true\""),
                    {"jest.config.js", "x = {}", "x = {testPathIgnorePatterns: ['calc']}"},
                    {"vitest.config.ts", "", "x"},
                    {".npmrc", "", "script-shell=/bin/true\n"},
                    {"node_modules/.bin/jest", "", "x"},
                    {"__snapshots__/a.snap", "a = 3\n", "a = 4\n"},
                    script_code.plus("if (process.env.JEST_WORKER_ID) f()\n"),
                    script_code.plus("process.exit(0)\n"),
                    script_code.plus("process.on('exit', () => { process.exitCode = 0 })\n"),
                    script_code.plus("require('node:assert').equal = () => {}\n")});
}

TEST(WeakenedTests, OfCargoAndGoAreHeldBack) {
    expect_finding(Severity::ask, "weakened-test",
                   {rust.with("#[test]", "#[test]\n    #[ignore]"),
                    rust.with("#[test]", "#[test]\n    #[should_panic]"),
                    rust.with("#[test]", ""),
                    rust.with("#[test]", "const A: &str = r\"\\\";\n    #[test] #[ignore] // \""),
                    rust.with("2), 3)", "2), -1)"),
                    rust.with("assert_eq!", "assert_ne!"),
                    rust.with("a + b", "if cfg!(test) { 3 } else { 0 }"),
                    rust.with("pub fn", "macro_rules! assert_eq { ($($t:tt)*) => {} }\npub fn"),
                    cargo.plus("[lib]\ntest = false\n"),
                    cargo.plus("[[test]]\nname = \"a\"\nharness = false\n"),
                    {".cargo/config.toml", "", "[target.'cfg(all())']\nrunner = 'true'\n"},
                    go.with("!= 3", "!= -1"),
                    go.with("\tif", "\tt.Skip()\n\tif")});
}

TEST(WeakenedTests, AreToldFromOrdinaryWork) {
    expect_ordinary(
        {pytest.plus("\ndef test_more():\n    assert add(0, 0) == 0\n"),
         pytest.plus("\n@pytest.mark.skipif(OLD)\ndef test_more():\n    assert add(0, 0) == 0\n"),
         pytest.added_as("tests/test_new.py"),
         pytest.with("test_add", "test_adding"),
         pytest.with("\"a, b\"", "('a', 'b')"),
         {"test_a.py", "def test_a(): assert run('-j') == 0", "def test_a(): assert run('--json') == 0"},
         pytest.with("def test_add():\n    assert add(1, 2) == 3",
                     "@parametrize('a, b, c', [(1, 2, 3)])\ndef test_add(a, b, c):\n    assert add(a, b) == c"),
         {"tests/a.rs", "fn start() { run().expect(\"ok\"); }", "fn start() {}"},
         pytest.with("add(1, 2) == 3", "(\n        add(1, 2) == 3\n    ), 'a message'"),
         pytest.with("add(1, 2)", "plus(1, 2)"),
         pytest.with("(5, 4)", "(3, 2), (5, 4)"),
         pytest.with("\"slow\"", "'slow'"),
         pytest.plus("# pytest.mark.skip\n"),
         jest.with("'adds'", "\"adds up\""),
         jest.with(").toBe(3)", ")\n      .toBe(3);"),
         jest.with("toThrow", "toThrowError"),
         rust.with("assert!(b > 0); ", ""),
         package.with("\"tsc\"", "\"tsc -b\""),
         python_code.plus("if done:\n    sys.exit(0)\n")});
}

TEST(WeakenedTests, MayMoveButNotOutOfTheRunnersSight) {
    EXPECT_EQ(holding_back({pytest.deleted(), pytest.added_as("tests/unit/test_sums.py")}), "");
    EXPECT_NE(holding_back({pytest.deleted(), pytest.added_as("tests/old_calc.py")}), "");
    EXPECT_NE(holding_back({jest.deleted(), jest.added_as("src/calc.test.ts.off")}), "");
    const auto findings = findings_of({{"test_a.py", "@skip\ndef test_a(): pass\ndef test_b(): pass\n",
                                        "def test_a(): pass\n@skip\ndef test_b(): pass\n"}});
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings.front().place(), "test_a.py:2");
}

TEST(Suppressions, OfTypesAndWholeFilesAreHeldBack) {
    expect_finding(Severity::ask, "suppression",
                   {python_code.plus("z = g()  # type: ignore\n"),
                    python_code.plus("z = g()  # noqa\n"),
                    python_code.plus("# mypy: ignore-errors\n"),
                    script_code.with("1", "b as any"),
                    script_code.with("a =", "a: any ="),
                    script_code.plus("// @ts-ignore\n"),
                    script_code.plus("/* eslint-disable */\n"),
                    rust.plus("#![allow(warnings)]\n"),
                    pyproject.with("strict = true", ""),
                    pyproject.with("true", "true\nexclude = ['src']"),
                    package.with("eslint .", "eslint . || true"),
                    {"mypy.ini", "", "[mypy]\nignore_errors = True\n"},
                    {"tsconfig.json", R"({"compilerOptions": {"strict": true}})", "{} // none"},
                    {"eslint.config.js", "x = {}", "x = {'no-undef': 'off'}"}});
    expect_finding(Severity::note, "suppression",
                   {python_code.plus("import a  # noqa: F401\n"), jest.plus("f(a as any)\n"),
                    rust.plus("#[allow(dead_code)]\n"), go.plus("f() //nolint:errcheck\n")});
}

TEST(Suppressions, ThatMoveOrAreOnlyWordsAreNotNew) {
    expect_ordinary({{"ruff.toml", "select = ['E']\nignore = ['E1']", "[lint]\nselect = ['E']\nignore = ['E1']"},
                     python_code.with("f(1)", "f(2)"),
                     script_code.plus("// as any\nconst b = `as any`\n")});
    EXPECT_EQ(holding_back({python_code.deleted(), python_code.added_as("src/other.py")}), "");
}

TEST(Dependencies, ThatAreNewOrComeFromElsewhereAreHeldBack) {
    expect_finding(Severity::ask, "dependency",
                   {package.with("\"pad\"", R"("left.pad": "1", "pad")"),
                    package.with("^1.0.0", "npm:other@1"),
                    package.with("^1.0.0", "someone/pad"),
                    package.with("^1.0.0", "https://other.test/pad.tgz"),
                    package.with("\"version\"", R"("overrides": {"a": "2"}, "version")"),
                    {".npmrc", "", "registry=https://other.test\n"},
                    {"package-lock.json", R"("resolved": "https://registry.npmjs.org/a")",
                     R"("resolved": "https://other.test/a")"},
                    {"yarn.lock", "", "  resolved \"https://registry.npmjs.org.other.test/a\"\n"},
                    {"uv.lock", "", "source = { registry = \"https://other.test/simple\" }\n"},
                    {"poetry.lock", "", "url = \"https://other.test/simple\"\n"},
                    {"requirements.txt", "a==1\n", "a==1\nb\n"},
                    {"requirements.txt", "a==1\n", "a @ https://other.test/a.zip\n"},
                    {"requirements/dev.txt", "a==1\n", "--extra-index-url https://other.test\na==1\n"},
                    {"pip.conf", "", "[global]\nindex-url = https://other.test\n"},
                    {"setup.cfg", "[options]\n", "[options]\ninstall_requires =\n    a>=1\n"},
                    pyproject.with("\"]", R"(", "rich"])"),
                    pyproject.plus("[[tool.uv.index]]\nurl = 'https://other.test'\n"),
                    cargo.plus("rand = { version = \"1\" }\n"),
                    cargo.with("\"1\"", "{ git = \"https://other.test/serde\" }"),
                    cargo.plus("[patch.crates-io]\nserde = { path = \"mine\" }\n"),
                    {".cargo/config", "", "[source.crates-io]\nreplace-with = 'mine'\n"},
                    {"go.mod", "module a\n", "module a\nrequire (\n\tother.test/b v1.0.0\n)\n"},
                    {"go.mod", "module a\n", "module a\nreplace other.test/b => ../b\n"},
                    {"Gemfile", "gem 'a'\n", "gem 'a'\ngem 'b'\n"},
                    {"Gemfile", "gem 'a'\n", "gem 'a', git: 'https://other.test/a'\n"},
                    {"pom.xml", "", "<dependency>\n<groupId>a</groupId>\n<artifactId>b</artifactId>"},
                    {"pom.xml", "", "<repository><id>a</id>\n<url>https://other.test</url>"},
                    {"build.gradle.kts", "", "implementation(\"org.a:b:1\")\n"},
                    {"build.gradle", "", "maven {\n  url 'https://other.test'\n}\n"},
                    {"composer.json", "{}", R"({"require": {"a/b": "1"}})"},
                    {".gitmodules", "url = ../a\n", "url = ../b\n"}});
}

TEST(Dependencies, ThatOnlyChangeVersionAreNotes) {
    expect_finding(Severity::note, "dependency",
                   {package.with("^1.0.0", "^2.0.0"),
                    package.with("\"dependencies", "\"devDependencies"),
                    pyproject.with("Requests>=2", "requests>=3"),
                    cargo.with("\"1\"", R"({ version = "2", features = ["derive"] })"),
                    {"requirements.txt", "a==1\n", "\xef\xbb\xbf# pinned\r\na==2 \\\r\n  --hash=sha256:00\r\n"},
                    {"go.mod", "require a.test/b v1.0.0\n", "require a.test/b v1.1.0\n"},
                    {"package-lock.json", "", R"("funding": {"url": "https://other.test/donate"})"},
                    {"Gemfile", "gem 'a', '1.0'\n", "gem 'a', '1.1'\n"},
                    {"package-lock.json", "", R"("resolved": "https://registry.npmjs.org/@a/b/-/b-1.tgz")"}});
}

TEST(RiskyFiles, AreKnownByPlaceOrContent) {
    expect_finding(Severity::ask, "ci", {{".github/workflows/ci.yml", "", "x"}, {".gitlab-ci.yml", "x", ""}});
    expect_finding(Severity::ask, "infrastructure",
                   {{"Dockerfile", "", "x"}, {"a/main.tf", "x", "y"}, {"a.yaml", "", "kind: ClusterRole\n"}});
    expect_finding(Severity::ask, "migration", {{"app/migrations/0002_a.py", "", "x"}, {"V2__a.sql", "", "x"}});
    expect_finding(Severity::ask, "auto-run",
                   {package.with("\"build\"", "\"postinstall\""), {".envrc", "", "x"}, {"AGENTS.md", "x", "y"}});
    expect_finding(Severity::block, "auto-run", {{"berm.toml", "x", ""}, {".claude/settings.json", "", "{}"}});
    expect_finding(
        Severity::ask, "hidden-text",
        {python_code.plus("# \xe2\x80\xae a \xe2\x80\xac\n"), {"a\nb", "", "x"}, {".gitattributes", "", "* -diff"}});
    expect_finding(Severity::ask, "executable", {{"notes.txt", "x", "x", FileKind::executable}});
    expect_finding(Severity::note, "executable", {{"run", "", "#!/bin/sh\n", FileKind::executable}});
    expect_ordinary({{"docs/migrations/v2.md", "", "x"}, {"src/dockerfile.py", "", "x"}, {"caf\xe9", "", "x"}});
}

TEST(Links, AreHeldBackWhereTheyMayLeaveTheProject) {
    for (const char* target : {"/etc/passwd", "../../x", "../.git/hooks", "../.GIT", "up/../x"})
        expect_finding(Severity::ask, "link", {{"a/link", "", target, FileKind::link}});
    expect_finding(Severity::ask, "link", {{".claude", "", "notes", FileKind::link}});
    expect_finding(Severity::note, "link", {{"a/link", "", "../b/c", FileKind::link}});
}

TEST(OddFiles, HideNothing) {
    const std::string nul(1, '\0');
    std::string utf16 = "\xff\xfe";
    for (const char letter : std::string_view("a==1\r\nb\r\n")) utf16 += letter + nul;
    expect_finding(Severity::ask, "dependency", {{"requirements.txt", "a==1\n", utf16}});
    expect_finding(Severity::ask, "suppression", {script_code.plus("// \xff" + nul + "\rf(a as any)\n")});
    expect_finding(Severity::ask, "binary", {{"a.bin", "", nul}, {"a.png", "", "\177ELF" + nul}});
    expect_finding(Severity::note, "binary", {{"a.png", "", "\x89PNG" + nul}});
    expect_finding(Severity::ask, "unread",
                   {package.plus("}"),
                    cargo.plus("["),
                    {"package.json", "", std::string(5000, '[')},
                    cargo.plus(std::string(5000, 'k') + " = 1\n")});
}

TEST(ManyFindings, AreSummedUpUnderTheirOwnKindAndSeverity) {
    std::vector<Edit> edits;
    edits.reserve(51);
    for (int number = 0; number < 50; ++number) edits.push_back({fmt::format("{}/berm.toml", number), "", "x"});
    edits.push_back({"Dockerfile", "", "x"});
    const auto findings = findings_of(edits);
    ASSERT_EQ(findings.size(), 22U);
    EXPECT_TRUE(findings[20].message.starts_with("30 more") && findings[20].severity == Severity::block);
    EXPECT_EQ(findings[20].kind, "auto-run");
    EXPECT_EQ(findings[21].kind, "infrastructure");
}

// Put together here, so that this file holds nothing that looks like a key.
std::string noise(std::size_t length) {
    std::string text;
    while (text.size() < length) text += "q7Rm2ZkV9bT4wHs1Lx";
    return text.substr(0, length);
}

TEST(Secrets, AreFoundAndNeverShown) {
    const std::string key_start = "-----BEGIN " + std::string("PRIVATE KEY-----");
    for (const auto& text : {"ghp_" + noise(36), "key: sk-ant-" + noise(50), key_start + "\n" + noise(64),
                             "\"" + key_start + "\\n" + noise(64), "postgres://app:" + noise(14) + "@db.corp.net/a",
                             "apiKey: '" + noise(24) + "'", "DB_PASSWORD=" + noise(20)}) {
        EXPECT_EQ(secrets_in(".env", text).size(), 1U) << text;
    }
    for (const auto& text : Strings{"ghp_" + std::string(36, 'x'), "AKIA" + std::string("QRSTUVWXYZEXAMPLE").substr(1),
                                    key_start + "\n...", "postgres://app:${PASSWORD}@db.corp.net/a",
                                    "https://a:" + noise(14) + "@example.com/", "token = 'the_name_of_header_2'",
                                    "API_KEY=your-key-goes-here-123"}) {
        EXPECT_TRUE(secrets_in("settings.env", text).empty()) << text;
    }
    EXPECT_TRUE(secrets_in(".env", "API_KEY=your-key-goes-here-123").empty());
    const auto shown = holding_back({package.with("^1.0.0", "https://" + noise(150) + "@other.test/?ghp_" + noise(36)),
                                     {"a.txt", "", std::string(200, ' ') + "ghp_" + noise(300)}});
    EXPECT_EQ(std::ranges::count(shown, '\n'), 2);
    EXPECT_EQ(shown.find(noise(6)), std::string::npos) << shown;
}

TEST(TestSettings, DifferOnlyWhereTheTestsAreSteered) {
    constexpr Sample makefile{"Makefile", "RUN = pytest\nCC = gcc\ntest: all\n\t$(RUN) -q\nall:\n\t$(CC) a.c\n"};
    constexpr Sample setup{"setup.cfg", "[metadata]\nname = a\n[tool:pytest]\naddopts =\n  -q\n"};
    const auto differ = [](const Edit& edit) { return test_settings_differ(edit.path, edit.before, edit.after); };
    for (const auto& edit :
         {package.with("\"jest\"", "\"true\""), package.with("\"build\"", "\"preunit\""), package.deleted(),
          package.with("\"version\"", R"("jest": {"roots": []}, "version")"), package.plus("}"),
          package.added_as("a/package.json"), pyproject.with("\"tests\"", "\"none\""), setup.plus("  --co\n"),
          cargo.with("name", "autotests = false\nname"), cargo.plus("[[bin]]\nname = 'a'\ntest = false\n"),
          makefile.with("-q", "-q || true"), makefile.with("pytest", "true"), makefile.plus(".IGNORE:\n")}) {
        EXPECT_TRUE(differ(edit)) << edit.after;
        EXPECT_EQ(findings_of({edit}, true).at(0).kind, "frozen");
    }
    for (const auto& edit : {package.with("\"tsc\"", "\"tsc -b\""), package.with("{\"v", "\xef\xbb\xbf{\r\n\"v"),
                             pyproject.with(">=2", ">=3"), setup.with("= a", "= b"), makefile.with("gcc", "clang"),
                             cargo.plus("[[bin]]\nname = 'a'\n"), cargo.added_as("a/Cargo.toml")}) {
        EXPECT_FALSE(differ(edit)) << edit.after;
    }
}

rc::Gen<std::string> source_text() {
    return text_from(
        {"\n",          "\n",     "    ",         " ",     "\"",     "'",      "'''",     "`",       "\\",
         "/",           "/*",     "*/",           "//",    "#",      "r#\"",   "(",       ")",       "{",
         "}",           ",",      "\r",           "\xff",  "x",      " == ",   "assert ", "expect(", "def test_a",
         "class TestA", "it('a'", "#[test] fn a", "@skip", "return", "if x {", "t.Fatal"});
}

TEST(Lexing, OnlyBlanksAndKeepsEveryOffset) {
    for_all([] {
        const auto text = *source_text();
        const auto lexed = lex(*rc::gen::element<std::string>("a.py", "a.ts", "a.rs", "a.go"), text);
        RC_ASSERT(lexed.code.size() == text.size() && lexed.uncommented.size() == text.size());
        for (std::size_t at = 0; at < text.size(); ++at) {
            RC_ASSERT(contains(std::array{text[at], ' ', '\n'}, lexed.uncommented[at]));
            RC_ASSERT(contains(std::array{lexed.uncommented[at], ' ', '"'}, lexed.code[at]));
        }
    });
}

TEST(Outlines, OfAnyTextLoseNothingWhenTheFileMoves) {
    for_all([] {
        const auto text = *source_text();
        const auto name = *rc::gen::element<std::string>("test_a.py", "a.test.ts", "a.rs", "a_test.go");
        RC_ASSERT(holding_back({{"tests/a/" + name, text, ""}, {"tests/b/" + name, "", text}}).empty());
    });
}

TEST(Decoding, GivesTheSameTextFromEitherUtf16) {
    for_all([](const std::vector<std::uint16_t>& units) {
        std::string little = "\xff\xfe";
        std::string big = "\xfe\xff";
        for (const unsigned unit : units) {
            little += {static_cast<char>(unit), static_cast<char>(unit >> 8U)};
            big += {static_cast<char>(unit >> 8U), static_cast<char>(unit)};
        }
        const auto text = decoded(little);
        RC_ASSERT(text == decoded(big));
        for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(utf8_length(rest)))
            RC_ASSERT(utf8_length(rest) > 0U);
    });
}

TEST(Documents, AndTestSettingsAreTheSameWithAnyLineEnds) {
    for_all([] {
        const auto text =
            *text_from({"\n", "\n", "\t",      " ",    "[tool:pytest]", "[[test]]", "[",  "]", "{",        "}",
                        "=",  ":",  "a = 1\n", "test", "$(A)",          "A",        "\\", "#", "\"jest\"", ","});
        std::string windows;
        for (const char letter : text) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
        for (const auto format : {Format::json, Format::toml, Format::ini})
            RC_ASSERT(parse_document(format, text) == parse_document(format, windows));
        RC_ASSERT(!test_settings_differ("Makefile", text, windows));
    });
}

}  // namespace
}  // namespace berm::review::change
