// The `berm` program of a build without the sandbox, in which every command runs on a rig.

#include "base/host.hpp"
#include "commands/dispatch.hpp"
#include "laptop/access/parts.hpp"
#include "laptop/call.hpp"
#include "laptop/choice.hpp"
#include "laptop/doctor/doctor.hpp"

namespace berm::laptop {
namespace {

Result<int> run_on_rig(const Command& command, Arguments arguments) {
    const auto rig = TRY(choose_rig(command, arguments, {}));
    if (command.name == std::string_view("doctor")) return doctor(rig, command, std::move(arguments));
    if (rig) return call(*rig, command, std::move(arguments));
    if (arguments.options.has(setting::on))
        return fail("--on none: this berm has no sandbox of its own. Name a Linux machine");
    const auto host = TRY(Host::find());
    return fail(
        "this berm has no sandbox of its own. Name a Linux machine with --on HOST, or put `on = \"HOST\"` in {}",
        host.abbreviated(host.settings / "config.toml"));
}

}  // namespace
}  // namespace berm::laptop

int main(int count, char** words) {
    using namespace berm;
    if (!cli::prepare_process()) return 2;
    auto sections = cli::command_table();
    sections.back().commands.push_back(laptop::vm_command());
    return cli::dispatch(sections, {words + 1, words + count}, laptop::run_on_rig);
}
