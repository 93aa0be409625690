#include "property.hpp"
#include "task/tools/mise_settings.hpp"
#include "task/tools/named_paths.hpp"
#include "task/tools/toolbox.hpp"

namespace berm::testing {
namespace {

TEST(MiseSettings, KeepWhatChoosesVersionsAndHarmlessVariables) {
    const auto settings = tools::screen_mise_settings(
        "\xef\xbb\xbf[tools]\r\nnode = [\r\n  \"20\",\r\n]\r\n[tasks.x]\nrun = '''\n[tools]\nhidden = 1\n'''\n"
        "[env]\nA = \"b\" # why\nPASSWORD = 'x'\n_.file = '.env'\nC = \"{{exec(command='x')}}\"\n[env.D]\nvalue = "
        "'e'\n");
    EXPECT_EQ(settings.text, "[tools]\nnode = [\n\"20\",\n]\n[env]\nA = \"b\" # why\n");
    EXPECT_EQ(settings.left_out, (Strings{"PASSWORD", "_.file", "C"}));
}

TEST(MiseSettings, NeverKeepASecretAndDoNotDependOnLineEnds) {
    for_all([] {
        const auto lines = *rc::gen::container<Strings>(rc::gen::elementOf(
            Strings{"[tools]", "[env]", "[settings]", "[vars]", "[", "]", "'''", "node = '20'", "# hunter2",
                    "env.TOKEN = 'hunter2'", "a = 'https://me:hunter2@host/'", "B = '''\nhunter2\n'''"}));
        const auto text = tools::screen_mise_settings(join(lines, "\n")).text;
        RC_ASSERT(tools::screen_mise_settings(join(lines, "\r\n")).text == text);
        RC_ASSERT(tools::screen_mise_settings(text).text == text);
        RC_PRE(!contains(lines, "'''"));
        RC_ASSERT(!mentions(text, "hunter2"));
    });
}

TEST(NamedPaths, AreWholePiecesOfTheFileThatMayLeaveIt) {
    for_all([] {
        const auto text =
            *text_from({"\"file:", "path = \"", "=> ", "-e ", "../", "/", "lib", "\"", "\n", "\r\n", " "});
        for (const char* name : {"package.json", "Cargo.toml", "go.mod", "requirements.txt", "x.pth"}) {
            for (const auto& path : tools::dependencies_in(name, text)) {
                RC_ASSERT(mentions(text, path));
                RC_ASSERT(path.starts_with("../") || path.starts_with('/'));
                RC_ASSERT(path.find_first_of("\r\n") == std::string::npos);
            }
        }
    });
}

TEST(SecretVariables, AreNotConfusedWithEverydayOnes) {
    for (const auto& [name, value] : {std::pair{"DATABASE_URL", "postgres://me@localhost:5432/app_development"},
                                      {"AUTH_ENABLED", "true"},
                                      {"TOKENIZERS_PARALLELISM", "off"},
                                      {"CFLAGS", "-O2 -I/nix/store/0c5f1a2b3c4d5e6f7g8h9i0j1k2l3m4n-zlib/include"}})
        EXPECT_FALSE(tools::is_secret_variable(name, value)) << name;
    for (const auto& [name, value] : {std::pair{"SECRET_KEY_BASE", "x"},
                                      {"PGPASS", "x"},
                                      {"REDIS_URL", "redis://:x@localhost"},
                                      {"SITE", "https://example.test/?a=b&apikey=x"}})
        EXPECT_TRUE(tools::is_secret_variable(name, value)) << name;
}

}  // namespace
}  // namespace berm::testing
