#include "laptop/access/project_ports.hpp"

#include "base/digest.hpp"
#include "base/files.hpp"
#include "boundary/helper/inspect.hpp"
#include "commands/options.hpp"
#include "laptop/access/remembered.hpp"
#include "settings/devcontainer.hpp"
#include "toml/toml_file.hpp"

namespace berm::laptop {
namespace {

// Each line is a project's digest, a space and a port.
Remembered accepted_ports(const Call& call) {
    return {call.host, "project-ports", call.rig};
}

std::string mark_of_project(const Call& call) {
    return digest_of({call.repository.value().common_directory.str()}) + " ";
}

// The rig has told the user what is wrong with a file that cannot be read.
Result<Strings> forwarded_ports(const Call& call) {
    const auto& top = call.repository.value().top;
    const auto typed = call.arguments.options.last(setting::devcontainer);
    const auto named = typed ? typed : call.configuration.value().settings.devcontainer;
    for (const Path name : named ? Strings{*named} : Strings(usual_devcontainers.begin(), usual_devcontainers.end())) {
        const auto path = real_path(name.is_absolute() ? name : top / name);
        if (!path || !top.contains(*path)) continue;
        const auto text = TRY(read_settings_file(*path)).value_or("");
        Strings ports;
        for (const auto& word : TRY(inspect_devcontainer(text, path->relative_to(top), top, "")).ports)
            ports.push_back(std::to_string(static_cast<unsigned>(TRY(PublishedPort::parse(word)).outer)));
        return ports;
    }
    return Strings{};
}

class ProjectPorts : public CallPart {
public:
    explicit ProjectPorts(Call& call) : call_(call) {}

    Result<bool> handle(protocol::FromRig& /*message*/) override { return false; }

    Result<int> finish(Result<int> outcome) override {
        const auto& options = call_.arguments.options;
        const bool revokes = options.has(cli::revoke_option);
        if (!call_.repository || (outcome != 0 && !revokes)) return outcome;
        const auto ports = revokes ? Strings{} : forwarded_ports(call_).value_or(Strings{});
        const auto mark = mark_of_project(call_);
        const auto before = accepted_ports(call_).lines();
        const bool is_new =
            std::ranges::any_of(ports, [&](const auto& port) { return !contains(before, mark + port); });
        if (is_new && !options.has(cli::yes_option) &&
            (options.has(json_option) ||
             !cli::confirm(fmt::format("Let the project's tasks serve on this machine's port {}?", join(ports, ", ")))))
            return outcome;
        TRY(accepted_ports(call_).change([&](Strings& lines) {
            std::erase_if(lines, [&](const std::string& line) { return line.starts_with(mark); });
            for (const auto& port : ports) lines.push_back(mark + port);
        }));
        return outcome;
    }

private:
    Call& call_;
};

}  // namespace

std::unique_ptr<CallPart> project_ports_part(Call& call) {
    return std::make_unique<ProjectPorts>(call);
}

bool is_projects_port(const Call& call, Port outer) {
    return call.repository &&
           contains(accepted_ports(call).lines(), mark_of_project(call) + std::to_string(static_cast<unsigned>(outer)));
}

}  // namespace berm::laptop
