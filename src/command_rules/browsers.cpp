#include "command_rules/browsers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.hpp"

namespace berm {
namespace {

constexpr std::array browser_names{
    "chrome", "chromium", "chromium-browser", "chrome-headless-shell", "headless_shell", "chromium-headless-shell",
    "msedge", "brave",    "electron"};

// A launcher's script may add options, and then starts the browser itself.
bool is_launcher(const Exec& exec) {
    const auto file =
        open_file(exec.path.is_absolute() ? exec.path : exec.directory() / exec.path, O_RDONLY | O_NONBLOCK);
    std::array<char, 2> start{};
    return file && read(file->get(), start.data(), start.size()) == 2 && start == std::array{'#', '!'};
}

}  // namespace

bool is_browser(const Path& program) {
    return contains(browser_names, program.name());
}

bool needs_user_namespaces(const Exec& exec) {
    // A browser gives --type to its own children.
    constexpr std::array without_sandbox{"--no-sandbox",
                                         "--type",
                                         "--version",
                                         "--help",
                                         "--product-version",
                                         "ELECTRON_RUN_AS_NODE",
                                         "ELECTRON_DISABLE_SANDBOX"};
    const auto spares_it = [&](const std::string& word) { return contains(without_sandbox, cut(word, '=').first); };
    return is_browser(exec.path) && std::ranges::none_of(exec.arguments, spares_it) &&
           std::ranges::none_of(exec.environment(), spares_it) && !is_launcher(exec);
}

std::string advice_for_browser(std::string_view program) {
    return fmt::format(
        "{} needs user namespaces for its own sandbox, and the task has none. Start the browser with --no-sandbox, or "
        "the task with --user-namespaces",
        program);
}

}  // namespace berm
