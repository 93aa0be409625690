#include <unistd.h>

#include "agents/agent_preset.hpp"
#include "agents/rules_text.hpp"
#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/tree.hpp"
#include "helpers/gateway/keys.hpp"
#include "helpers/inspect/agent_files.hpp"
#include "helpers/inspect/yaml_settings.hpp"
#include "property.hpp"
#include "protocol/login_file.hpp"

namespace berm::agents {
namespace {

using testing::for_all;
using testing::text_from;

rc::Gen<std::string> awkward_text() {
    return text_from({"a", "\"", "\\", "${x}", "}", "\n", "\033", "é", "'", " ", ".", "=", "#"});
}

TEST(Blanks, KeepAnyValueAsOneJsonString) {
    for_all([] {
        const auto value = *awkward_text();
        const auto filled = fill_in(R"([${json:x}, "<${escaped:x}>"])", {{"x", value}}).value();
        RC_ASSERT(strings_of(parse_json(filled).value()) == (Strings{value, "<" + value + ">"}));
        RC_ASSERT(fill_in("${x}${x}", {{"x", value}}).value() == value + value);
    });
}

TEST(AgentSettings, ComeBackFromTomlAsTheyWent) {
    const auto scratch = ScratchFolder::make_in("/var/tmp").value();
    const auto file = scratch.path() / "config.toml";
    for_all([&] {
        const boost::json::object inner{
            {"text", *awkward_text()}, {"list", to_json(Strings{*awkward_text()})}, {"on", true}};
        const Json settings = boost::json::object{
            {"k" + *awkward_text(), inner}, {"count", 3}, {"tables", boost::json::array{inner, inner}}};
        RC_ASSERT(write_file(file, settings_text(file, settings)).has_value());
        RC_ASSERT(read_agent_settings(file).value() == settings);
    });
}

TEST(SecretText, LosesATokenWhereverItStands) {
    for_all([] {
        const std::string token = "ghp_0123456789abcdefABCDEF";
        const auto around = text_from({"key", " = ", "\"", "\n", "(", "/", ":", "é", "-----BEGIN ", "https://", "@"});
        const auto clean = without_secrets(*around + " " + token + *around);
        RC_ASSERT(clean.find("0123456789") == std::string::npos);
    });
}

TEST(SecretText, TellsPlainVariablesFromDoubtfulOnes) {
    for (const auto* value : {"development", "30000", "claude-sonnet-4-5-20250929", "/usr/bin", "Dark", ""})
        EXPECT_TRUE(is_plain_variable("MODE", value)) << value;
    for (const auto* value : {"hunter22", "xKcdTroubaDor", "https://me:pw@db/x", "4111111111111111", "p@ss"})
        EXPECT_FALSE(is_plain_variable("MODE", value)) << value;
    EXPECT_FALSE(is_plain_variable("DB_PW", "plain"));
    EXPECT_FALSE(is_plain_variable("TOKEN_FOR_CI", "plain"));
}

TEST(HookCommands, GiveBackTheWordsThatWereQuoted) {
    for_all([] {
        const Strings words{"./a" + *awkward_text(), "b" + *awkward_text(), "c" + *awkward_text()};
        RC_ASSERT(inspect::mentions_in_command(shell_words(words) + " >> log # 'rest").words == words);
    });
}

TEST(HookCommands, KeepTheirFirstProgramWhateverFollows) {
    for_all([] {
        const auto rest =
            *text_from({"$(", "`", "(", ")", "\"", "'", "\\", ";;", "case a in ", "x=(", "sh -c ", "\n", " "});
        RC_ASSERT(inspect::mentions_in_command("A=1 ~/guard; " + rest).programs.front() == "~/guard");
    });
}

TEST(HookCommands, TellProgramsFromWhatAGuardLists) {
    const auto found = inspect::mentions_in_command(
        "bad=(\n sudo\n)\ncase $1 in\n rm|dd) jq . ;;\nesac\nbash -c 'source \"$(dirname $0)/lib\"'; npx -y lint");
    EXPECT_EQ(found.programs, (Strings{"jq", "esac", "bash", "dirname", "source", "npx"}));
    EXPECT_EQ(found.scripts, Strings{"${_}/lib"});
    EXPECT_EQ(found.packages, Strings{"npx lint"});
}

TEST(Imports, AreFoundInProseAndNotInCode) {
    for_all([] {
        const auto prose = *text_from({"word ", "me@example.org ", "`@code` ", "\r\n", "\n```\n@fenced\n```\n", "é "});
        RC_ASSERT(inspect::imports_in(prose + "@~/a\\ b.md#part " + prose + "(@c.md).\r\n") ==
                  (Strings{"~/a b.md", "c.md"}));
    });
}

TEST(RulesBlock, IsSetOnceAndLeavesTheRest) {
    for_all([] {
        const auto document = *text_from({"# Notes", "\n", "\r\n", "<!--", "-->", "text"});
        const auto rules =
            rules_text(Settings(Options({{"freeze", {*text_from({"<!-- berm:end -->", "<!", "--", "`", "\n", "a"})}}})),
                       Reader::anywhere);
        const auto once = with_rules_block(document, rules).value();
        RC_ASSERT(once.starts_with(document));
        RC_ASSERT(with_rules_block(once, rules).value() == once);
    });
}

TEST(KeyPaths, NeverLeadOutOfTheModelsRoutes) {
    const Secret secret{.paths = {"/v1/messages"}};
    EXPECT_TRUE(gateway::is_for_path(secret, "/v1/messages/count_tokens"));
    EXPECT_FALSE(gateway::is_for_path(secret, "/v1/messages_admin"));
    for_all([&] {
        const auto up = *rc::gen::elementOf(Strings{"/..", "/%2e%2e", "/.%2E", "%2f..", "\\..", "/..;", "/%252e%252e"});
        RC_ASSERT(!gateway::is_for_path(secret, "/v1/messages" + *text_from({"/a", "/", "/."}) + up + "/keys"));
    });
}

// As format 1 wrote it. Every later berm must open this text, so it never changes.
TEST(LoginFile, OfFormat1OpensWhole) {
    const auto file =
        input_of(R"({"format":1,"serial":1,"access_token":"a","refresh_token":"r","expires":20,"obtained":10,)"
                 R"("kept":{"account":"x"}})"
                 "\n")
            .value();
    const auto login = protocol::LoginFile(file).read().value().value();
    EXPECT_EQ(fmt::format("{} {} {} {} {}", login.access_token, login.refresh_token, login.expires, login.obtained,
                          login.kept.at("account")),
              "a r 20 10 x");
}

TEST(YamlSettings, NameEachValueByItsPathUntilAMistake) {
    Strings found;
    for (const auto& entry : inspect::yaml_entries("a: &x [b, {c: d}, e]\nf: *x\ng: 'h'\ni: [\n}"))
        found.push_back(join(entry.key, ".") + "=" + entry.text());
    EXPECT_EQ(join(found, " "), "a.0=b a.1.c=d a.2=e g=h");
    EXPECT_TRUE(inspect::yaml_entries(std::string(1 << 20, '[') + "a").empty());
}

TEST(YamlSettings, GiveOnlyTheHooksOfAnyHeader) {
    for_all([] {
        const auto text =
            "---" + *text_from({"\nhooks:", "\n", "\n---", " ", "a", ": ", "- ", "[", "]", "\r", "#", "*a", "? "});
        const auto hooks = inspect::hooks_in_header(text);
        RC_ASSERT((hooks.empty() || hooks.starts_with("hooks:")));
        RC_ASSERT(!mentions(hooks, "\n---"));
        RC_ASSERT(!mentions(hooks, "\na"));
        for (const auto& entry : inspect::yaml_entries(hooks)) RC_ASSERT(!entry.key.empty());
    });
}

TEST(LoginFile, KeepsTheLastLoginWhenAWriteIsTorn) {
    for_all([] {
        const auto file = input_of("").value();
        const protocol::LoginFile stored(file);
        const auto writes = *rc::gen::inRange(2, 6);
        for (int number = 1; number <= writes; ++number) RC_ASSERT(stored.write({std::to_string(number)}).has_value());
        RC_ASSERT(stored.read().value().value().access_token == std::to_string(writes));
        RC_ASSERT(pwrite(file.get(), "\0\0", 2, ((writes + 1) % 2 * 32768) + *rc::gen::inRange(0, 60)) == 2);
        RC_ASSERT(stored.read().value().value().access_token == std::to_string(writes - 1));
    });
}

}  // namespace
}  // namespace berm::agents
