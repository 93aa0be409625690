#include "agents/rules_text.hpp"

#include "settings/path_presets.hpp"

namespace berm::agents {
namespace {

constexpr std::string_view block_start = "<!-- berm:begin (`berm init --agents-md` rewrites this block) -->";
constexpr std::string_view block_end = "<!-- berm:end -->";

// A project's file can set the values, so each is kept to one short piece of inline code.
std::string as_code(const Strings& values) {
    Strings quoted;
    for (const auto& value : std::span(values).first(std::min<std::size_t>(values.size(), 50))) {
        auto text = inert(value.substr(0, 300));
        std::ranges::replace(text, '`', '\'');
        for (auto at = text.find("<!--"); at != std::string::npos; at = text.find("<!--")) text.erase(at + 1, 1);
        quoted.push_back("`" + text + "`");
    }
    return join(quoted, ", ");
}

}  // namespace

std::string rules_text(const Settings& settings, Reader reader) {
    std::string text = "## The berm sandbox\n\n";
    text += reader == Reader::in_sandbox ? "You are in a berm sandbox."
                                         : "Where the variable `BERM_TASK` is set, you are in a berm sandbox.";
    text += " What you change or commit in this project goes to the user as a git branch. Nothing else is kept.\n\n";
    const auto line = [&](const Strings& values, fmt::format_string<std::string> form) {
        if (!values.empty()) text += "- " + fmt::format(form, as_code(values)) + "\n";
    };
    if (const auto verify = settings.verify) line({*verify}, "The test command is {}. Run it before you finish.");
    auto frozen = settings.freeze;
    if (std::erase(frozen, tests_preset) != 0)
        text += "- Tests, their data and the test runner's settings are frozen. Do not change or add any.\n";
    line(frozen, "These paths are frozen, and work that changes them is refused: {}.");
    if (!settings.tests.empty())
        text +=
            "- Add tests that fail without your change. The tests that exist now must also pass as they are written "
            "now.\n";
    line(settings.known_failing, "These tests fail already, and need not pass: {}.");
    line(settings.services, "These services are running already, with logs in /tmp/berm-services: {}.");
    line(settings.hide, "These paths are hidden from you on purpose, so do not recreate them: {}.");

    Strings reachable;
    Strings downloads = settings.allow_read;
    for (const auto& word : settings.allow)
        (word.starts_with('@') && !word.ends_with(":write") ? downloads : reachable).push_back(word);
    append(reachable, settings.allow_private);
    for (const auto& secret : settings.secrets) reachable.emplace_back(cut(secret, '@').second);
    for (const auto& port : settings.host_ports)
        reachable.push_back(fmt::format("localhost:{}", static_cast<unsigned>(port)));
    line(reachable, "You can reach {}.");
    line(downloads, "You can download from, and not upload to, {}.");
    const auto fetches = settings.untrusted ? Strings{} : settings.allow_git;
    const auto pushes = settings.untrusted ? Strings{} : settings.allow_git_push;
    line(fetches, "git can fetch over ssh, with no key of yours, from {}.");
    line(pushes, "git can fetch and push over ssh, with no key of yours, at {}.");
    text += reachable.empty() && downloads.empty() && fetches.empty() && pushes.empty() ? "- There is no network"
                                                                                        : "- There is no other network";
    text += settings.unlisted_hosts == Answer::ask ? ", unless the user approves a host when you try it.\n" : ".\n";
    if (contains(downloads, "@web")) text += "- `@web` stands for any public host.\n";
    text += "- `localhost` is the sandbox. To reach a server on the user's machine, ask for `--host-port PORT`.\n";

    text += settings.root ? "- You are root of a virtual machine, and may install system packages. You have"
                          : "- There is no root or `sudo`, and you have";
    text += " none of the user's credentials.\n";
    text += settings.docker ? "- `docker` and `docker compose` build images and run containers, which reach only "
                              "each other. Their published ports are on localhost. Leave DOCKER_BUILDKIT=0.\n"
                            : "- There is no Docker.\n";
    text +=
        "- Pushing, publishing, deploying, adding a dependency and writing to an outside database need the user's "
        "approval.\n";
    line(settings.ask_commands, "So do {}.");
    line(settings.never_commands, "These commands are refused: {}.");
    if (settings.unlisted_commands != Answer::allow) {
        text += "- Only reading, git, build and test commands run freely.\n";
        line(settings.allow_commands, "So do {}.");
    }
    return text +
           "- A line that starts with `berm: refused` is a rule, not a fault. Do not work around it: go on without "
           "that step, and tell the user.\n";
}

Result<std::string> with_rules_block(std::string_view document, const std::string& rules) {
    if (contains(document, '\0')) return fail("it is UTF-16 or binary. Save it as UTF-8 text");
    const std::string line_end = mentions(document, "\r\n") ? "\r\n" : "\n";
    std::string block;
    for (const char letter : fmt::format("{}\n{}{}", block_start, rules, block_end))
        block += letter == '\n' ? line_end : std::string(1, letter);
    constexpr std::string_view opening = "<!-- berm:begin";
    const auto start = document.find(opening);
    const auto end = document.find(block_end);
    if (start == std::string_view::npos && end == std::string_view::npos) {
        const auto gap = document.empty() ? "" : (document.ends_with('\n') ? "" : line_end) + line_end;
        return std::string(document) + gap + block + line_end;
    }
    if (start > end || end == std::string_view::npos || document.rfind(opening) != start ||
        document.rfind(block_end) != end)
        return fail("its berm:begin and berm:end marks are not one pair. Mend or remove them");
    return std::string(document.substr(0, start)) + block + std::string(document.substr(end + block_end.size()));
}

}  // namespace berm::agents
