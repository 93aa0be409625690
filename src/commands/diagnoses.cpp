#include "commands/diagnoses.hpp"

#include "base/console.hpp"
#include "base/json.hpp"
#include "base/system.hpp"
#include "boundary/git/git.hpp"

namespace berm::cli {
namespace {

const char* status_name_of(const Diagnosis& one) {
    constexpr std::array names{"ok", "warning", "failed"};
    return names.at(static_cast<std::size_t>(one.status));
}

}  // namespace

Diagnosis examine_git() {
    const auto git = Git::find(real_path(".").value_or("/"));
    const auto version = git ? supported_version_of(*git) : Failure(git.error());
    if (version) return {"git", Diagnosis::Status::ok, *version};
    return {"git", Diagnosis::Status::failed,
            version.error().message + (on_macos ? ". `xcode-select --install` or `brew install git` gives one" : "")};
}

bool has_failure(const Diagnoses& found) {
    return std::ranges::count(found, Diagnosis::Status::failed, &Diagnosis::status) != 0;
}

int print_diagnoses(const std::vector<MachineDiagnoses>& machines, bool as_json) {
    boost::json::array checks;
    std::string text;
    for (const auto& [machine, heading, found] : machines) {
        if (!heading.empty()) text += fmt::format("{}{}:\n", text.empty() ? "" : "\n", inert(heading));
        for (const auto& one : found) {
            text += fmt::format("{:8} {:16} {}\n", status_name_of(one), inert(one.name), inert(one.detail));
            boost::json::object check{
                {"name", to_json(one.name)}, {"status", status_name_of(one)}, {"detail", to_json(one.detail)}};
            if (!machine.empty()) check["machine"] = machine;
            checks.emplace_back(std::move(check));
        }
    }
    print(as_json ? json_line(boost::json::object{{"checks", checks}}) : text);
    return std::ranges::any_of(machines, has_failure, &MachineDiagnoses::found) ? 1 : 0;
}

}  // namespace berm::cli
