#include "laptop/access/parts.hpp"

#include "commands/options.hpp"
#include "commands/ssh_config.hpp"
#include "laptop/access/copy.hpp"
#include "laptop/access/init.hpp"
#include "laptop/access/mcp.hpp"
#include "laptop/access/news.hpp"
#include "laptop/access/project_ports.hpp"
#include "laptop/access/questions.hpp"
#include "laptop/access/reports.hpp"

namespace berm::laptop {

Command vm_command() {
    return {.name = "vm",
            .summary = "`vm setup` prepares a kernel for the rig's virtual machine tiers, and proves it with a boot",
            .options = {json_option},
            .operand = "setup",
            .has_project = false};
}

std::vector<std::unique_ptr<CallPart>> access_parts(Call& call) {
    std::vector<std::unique_ptr<CallPart>> parts;
    auto ports = std::make_unique<Ports>(call);
    parts.push_back(questions_part(call, *ports));
    parts.push_back(std::move(ports));
    parts.push_back(news_part(call));
    parts.push_back(reports_part(call));
    if (call.is("cp")) parts.push_back(copy_part(call));
    if (call.is("init")) parts.push_back(init_part(call));
    if (call.is("trust")) parts.push_back(project_ports_part(call));
    return parts;
}

std::optional<Result<int>> run_without_call(const std::string& rig, const Command& command,
                                            const Arguments& arguments) {
    const std::string_view name = command.name;
    if (name == "ssh" && arguments.options.has(cli::ssh_config_option)) {
        if (const auto named = check_rig_name(rig); !named) return Failure(named.error());
        return cli::print_ssh_config(arguments, {"--on", rig});
    }
    if (name == "mcp") return serve_mcp(rig, arguments);
    const auto names_a_file = [&](const OptionSpec& option) {
        return option.takes == Takes::path && arguments.options.has(option);
    };
    if (name == "kubernetes" || (name == "vm" && std::ranges::any_of(command.options, names_a_file)))
        return fail("that `berm {0}` would work on files of {1}, so type it there, after `ssh {1}`", name, rig);
    if (name != "scan") return std::nullopt;
    return fail(
        "this berm cannot scan, and a scan on {0} would need every file of the folder, hidden ones too. `berm --on {0} "
        "run --untrusted --rm -- true` scans what a task gets. Or clone it on {0}, and run `berm scan` there",
        rig);
}

}  // namespace berm::laptop
