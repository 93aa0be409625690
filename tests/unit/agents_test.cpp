#include <unistd.h>

#include "agents/agent_preset.hpp"
#include "agents/rules_text.hpp"
#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/tree.hpp"
#include "helpers/gateway/keys.hpp"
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
        const Json settings = boost::json::object{{"k" + *awkward_text(), inner}, {"count", 3}};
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
