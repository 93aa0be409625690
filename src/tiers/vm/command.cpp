#include "base/console.hpp"
#include "base/host.hpp"
#include "boundary/git/git.hpp"
#include "tiers/vm/setup.hpp"
#include "tiers/vm/vm.hpp"

namespace berm::vm {
namespace {

constexpr OptionSpec kernel_option{"kernel", Takes::path, "FILE",
                                   "A vmlinuz, vmlinux or .deb (default: this machine's, or apt's download)"};
constexpr OptionSpec modules_option{"modules", Takes::path, "DIR",
                                    "Its modules (default: the package's, or /lib/modules/VERSION)"};

Result<int> set_up_machines(const Arguments& arguments) {
    if (arguments.operand != "setup")
        return fail("`berm vm` has no '{}'. Usage: berm vm setup [OPTIONS]", arguments.operand);
    const auto host = TRY(Host::find());
    TRY(host.make_data_folder());
    const auto* otherwise =
        has_proved_hardware(host.data).value_or(false) ? "is LOWERED from the microvm to native" : "stays native";
    const auto files = arguments.options.all(kernel_option);
    const auto setup = TRY(
        set_up({{files.begin(), files.end()}, arguments.options.last(modules_option)}, host.data, safe_search_path()));
    if (arguments.options.has(json_option)) print(setup_as_json(setup));
    Strings ready;
    for (const auto tier : {Isolation::microvm, Isolation::vm}) {
        if (setup.monitor_for(tier, true)) ready.push_back(fmt::format("`--isolation {}`", name_of(tier)));
    }
    say(fmt::format("set up in {}, for {}. `auto` {}", host.abbreviated(setup.files.parent()), join(ready, " and "),
                    TRY(has_proved_hardware(host.data)) ? "now takes the microvm" : otherwise));
    return 0;
}

}  // namespace

Command setup_command() {
    return {.name = "vm",
            .summary = "`vm setup` prepares a kernel for the virtual machine tiers, and proves it with a boot",
            .run = set_up_machines,
            .options = {kernel_option, modules_option, json_option},
            .operand = "setup",
            .has_project = false};
}

}  // namespace berm::vm
