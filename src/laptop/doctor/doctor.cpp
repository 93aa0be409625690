#include "laptop/doctor/doctor.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "commands/diagnoses.hpp"
#include "commands/options.hpp"
#include "commands/terminal.hpp"
#include "laptop/call.hpp"
#include "laptop/doctor/install.hpp"
#include "laptop/ssh.hpp"

namespace berm::laptop {
namespace {

// Keeps what the rig's own doctor found.
class Findings : public CallPart {
public:
    explicit Findings(Diagnoses& found) : found_(found) {}

    Result<bool> handle(protocol::FromRig& message) override {
        auto* diagnosed = std::get_if<protocol::Diagnosed>(&message);
        if (diagnosed == nullptr) return false;
        found_ = std::move(diagnosed->found);
        for (auto& one : found_) one.status = std::min(one.status, Diagnosis::Status::failed);
        return true;
    }

private:
    Diagnoses& found_;
};

class RigVisit {
public:
    RigVisit(const Host& host, const std::string& rig, const Command& command, Arguments arguments)
        : host_(host),
          rig_(rig),
          command_(command),
          arguments_(std::move(arguments)),
          package_(arguments_.options.last(cli::package_option)),
          fixes_(arguments_.options.has(cli::fix_option)) {
        arguments_.options.remove(cli::package_option);
    }

    Result<Diagnoses> examine() {
        if (package_) TRY(offer_package(TRY(ask_about(host_, rig_))));
        auto found = run_its_doctor(false);
        if (!found && found.error().code == wrong_release && !package_) {
            const auto facts = TRY(ask_about(host_, rig_));
            if (!facts.is_in_step()) TRY(offer_package(facts));
            found = run_its_doctor(false);
        }
        // The rig's one repair is for a sandbox that cannot start, and holds from berm's next start.
        if (found && fixes_ && cli::has_failure(*found)) {
            found = run_its_doctor(true);
            if (found && found->empty()) found = run_its_doctor(false);
        }
        if (found) found->insert(found->begin(), {"berm", Diagnosis::Status::ok, BERM_VERSION ", as on the laptop"});
        return found;
    }

private:
    [[nodiscard]] Result<Diagnoses> run_its_doctor(bool fixes) const {
        auto arguments = arguments_;
        if (!fixes) arguments.options.remove(cli::fix_option);
        Diagnoses found;
        const int status = TRY(call(rig_, command_, std::move(arguments), std::make_unique<Findings>(found)));
        if (status > 128) return Failure(Error{"the check was stopped", left_by_signal});
        if (found.empty() && (status != 0 || !fixes))
            return fail("its doctor ended with status {}, and no findings", status);
        return found;
    }

    // Fails unless the rig has this release afterwards.
    [[nodiscard]] Result<> offer_package(const RigFacts& facts) const {
        const auto state = fmt::format("{} {}", rig_, facts.description());
        // An older release may not read what a newer one has stored.
        if (facts.is_newer() && !package_)
            return fail("{}. Upgrade berm on the laptop, or name this release's tarball with --package to go back",
                        state);
        const auto package = find_package(facts, package_);
        if (!package) return fail("{}. {}", state, package.error().message);
        const auto shown = host_.abbreviated(*package);
        if (!fixes_ &&
            !cli::confirm(fmt::format("{}. Install {} there, under ~/.local?", inert(state), inert(shown)))) {
            if (facts.is_in_step()) return {};
            return fail("{}. With --fix, this command installs {} there", state, shown);
        }
        say(fmt::format("sending {} to {}", shown, rig_));
        TRY(install_on(host_, rig_, *package));
        say(fmt::format("installed berm {} on {}, as ~/.local/bin/berm", BERM_VERSION, rig_));
        return {};
    }

    const Host& host_;
    const std::string& rig_;
    const Command& command_;
    Arguments arguments_;
    std::optional<std::string> package_;
    bool fixes_;
};

}  // namespace

Result<int> doctor(const std::optional<std::string>& rig, const Command& command, Arguments arguments) {
    const auto host = TRY(Host::find());
    const bool as_json = arguments.options.has(json_option);
    if (rig) TRY(check_rig_name(*rig));
    cli::MachineDiagnoses here{"laptop", "On this machine", examine_laptop(host)};
    if (!rig) {
        here.found.push_back(
            {"rig", Diagnosis::Status::failed, "none is named. Name a Linux machine: `berm --on HOST doctor`"});
        return cli::print_diagnoses({here}, as_json);
    }
    auto found = RigVisit(host, *rig, command, std::move(arguments)).examine();
    if (!found && found.error().code == left_by_signal) return Failure(found.error());
    if (!found) {
        const bool is_link = found.error().code == unreachable || found.error().code == link_lost;
        found = Diagnoses{{is_link ? "link" : "berm", Diagnosis::Status::failed, found.error().message}};
    }
    return cli::print_diagnoses({here, {"rig", "On " + *rig, std::move(*found)}}, as_json);
}

}  // namespace berm::laptop
