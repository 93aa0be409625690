// The `berm` program of a build without the sandbox, in which every command runs on a rig.

#include "base/host.hpp"
#include "commands/dispatch.hpp"
#include "laptop/call.hpp"
#include "laptop/choice.hpp"

namespace berm::laptop {
namespace {

Result<int> run_on_rig(const Command& command, Arguments arguments) {
    if (const auto rig = TRY(choose_rig(command, arguments, {}))) return call(*rig, command, std::move(arguments));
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
    return cli::dispatch(cli::command_table(), {words + 1, words + count}, laptop::run_on_rig);
}
