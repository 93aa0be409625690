#include "base/console.hpp"
#include "cli/command.hpp"
#include "config/host.hpp"
#include "tiers/vm/setup.hpp"
#include "workspace/git.hpp"

namespace berm::cli {
namespace {

Result<int> set_up_machines(const Arguments& arguments) {
    if (arguments.operand != "setup")
        return fail("`berm vm` has no '{}'. Usage: berm vm setup [OPTIONS]", arguments.operand);
    const auto host = TRY(Host::find());
    TRY(host.make_data_folder());
    const auto* otherwise =
        vm::has_proved_hardware(host.data).value_or(false) ? "is LOWERED from the microvm to native" : "stays native";
    const auto files = arguments.options.all("kernel");
    const auto kit = TRY(
        vm::set_up({{files.begin(), files.end()}, arguments.options.last("modules")}, host.data, safe_search_path()));
    if (arguments.options.has("json")) print(vm::kit_as_json(kit));
    Strings ready;
    for (const auto tier : {Isolation::microvm, Isolation::vm}) {
        if (kit.monitor_for(tier, true)) ready.push_back(fmt::format("`--isolation {}`", name_of(tier)));
    }
    say(fmt::format("set up in {}, for {}. `auto` {}", host.abbreviated(kit.files.parent()), join(ready, " and "),
                    TRY(vm::has_proved_hardware(host.data)) ? "now takes the microvm" : otherwise));
    return 0;
}

}  // namespace

Command vm_command() {
    return {
        .name = "vm",
        .summary = "`vm setup` prepares a kernel for the virtual machine tiers, and proves it with a boot",
        .run = set_up_machines,
        .options = {{"kernel", Takes::path, "FILE",
                     "A vmlinuz, vmlinux or .deb (default: this machine's, or apt's download)"},
                    {"modules", Takes::path, "DIR", "Its modules (default: the package's, or /lib/modules/VERSION)"},
                    json_option},
        .operand = "setup",
        .has_project = false};
}

}  // namespace berm::cli
