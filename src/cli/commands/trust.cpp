#include "base/console.hpp"
#include "cli/commands/commands.hpp"
#include "cli/terminal/terminal.hpp"
#include "remote/laptop_link.hpp"
#include "task/launch/agent_files.hpp"
#include "task/store/compose_file.hpp"
#include "task/store/devcontainer_file.hpp"
#include "task/store/project_file.hpp"
#include "task/tools/outside_paths.hpp"

namespace berm::cli {
namespace {

std::string list_of(const std::vector<SettingValue>& opened, const std::optional<std::string>& earlier_text) {
    const auto earlier =
        parse_settings(earlier_text.value_or(""), "", Author::user).value_or(std::vector<SettingValue>{});
    std::string text;
    for (const auto& given : opened) {
        const auto is_same = [&](const SettingValue& old) {
            return old.spec == given.spec && old.value == given.value;
        };
        const bool is_new = earlier_text && std::ranges::none_of(earlier, is_same);
        text += inert(fmt::format("  {:14} {} {}{}", given.source, given.spec->opens, given.value,
                                  is_new ? "  (new)" : "")) +
                "\n";
    }
    return text;
}

// One file, and what trusting it would open.
struct Request {
    Trusted kind;
    std::string name;
    std::string text;
    bool is_trusted = false;
    std::vector<SettingValue> opened;
    std::string shown;
};

Result<Request> request_of(const Project& project, const ProjectFile& file) {
    const auto& top = project.repository.top;
    auto opened = TRY(Configuration::load(project.host, top, ProjectFile{file.text, false}, {})).left_out;
    TRY(Configuration::load(project.host, top, ProjectFile{file.text, true, Author::stranger}, {}));
    auto shown = list_of(opened, TRY(trusted_text(project.store)));
    return Request{Trusted::project_file, project_file_name, file.text,
                   file.trusted,          std::move(opened), std::move(shown)};
}

// Adds what a file's image or build would open.
void add_image(Request& request, const std::string& image, const std::optional<ImageBuild>& build) {
    if (image.empty() && !build) return;
    request.opened.push_back({&setting::image, build ? build->dockerfile.str() : image, request.name});
    if (!build) {
        request.shown += list_of({request.opened.back()}, std::nullopt);
        return;
    }
    request.shown +=
        inert(fmt::format("  {} builds {} in a sandbox, on images that are fetched with your logins:", request.name,
                          build->dockerfile)) +
        "\n";
    for (const auto& argument : build->arguments) request.shown += "    with " + inert(argument) + "\n";
    for (const auto line : split(build->text, '\n'))
        request.shown += "    | " + inert(line.substr(0, line.find_last_not_of('\r') + 1)) + "\n";
}

Request request_of(const ComposeFiles& found) {
    const auto& content = found.content;
    Request request{Trusted::compose, found.files.front().str(), found.to_trust, content.is_trusted};
    if (content.task) add_image(request, content.task->image, content.task->build);
    for (const auto& service : content.services) add_image(request, service.image, service.build);
    return request;
}

Request request_of(const DevcontainerFile& file) {
    const auto& content = file.content;
    Request request{Trusted::devcontainer, content.file.str(), file.text, content.is_trusted};
    request.opened.push_back({&setting::devcontainer, request.name, request.name});
    for (const auto& port : content.ports) request.opened.push_back({&setting::publish, port, request.name});
    request.shown = list_of(request.opened, std::nullopt);
    add_image(request, content.image, content.build);
    for (const auto& feature : content.features)
        request.shown +=
            inert(fmt::format("  {} installs in a sandbox the feature {}", request.name, feature.id)) + "\n";
    for (const auto& command : content.commands)
        request.shown += inert(fmt::format("  {} runs in a sandbox: {}", request.name, command.text)) + "\n";
    return request;
}

Request request_of(const tools::PathsToTrust& paths) {
    Request request{Trusted::outside_paths, "the project", paths.text, paths.is_trusted};
    for (const auto& [name, path] : paths.named) request.opened.push_back({&setting::copy, path, name});
    request.shown = list_of(request.opened, std::nullopt);
    return request;
}

Request request_of(const AgentPathsToTrust& paths) {
    Request request{Trusted::agent_paths, "the project's set-up for agents", paths.text, paths.is_trusted};
    for (const auto& path : paths.named) request.opened.push_back({&setting::copy, path.str(), "agent files"});
    request.shown = list_of(request.opened, std::nullopt);
    return request;
}

Result<std::vector<Request>> requests_of(const Project& project, const Options& typed) {
    std::vector<Request> requests;
    auto file = TRY(read_project_file(project, project.repository));
    if (file) {
        requests.push_back(TRY(request_of(project, *file)));
        *file = {file->text, true, Author::stranger};
    }
    const auto settings = TRY(Configuration::load(project.host, project.repository.top, file, typed)).settings;
    const auto devcontainer = read_devcontainer(project, project.repository, settings);
    if (!devcontainer && requests.empty()) return Failure(devcontainer.error());
    if (!devcontainer) say(devcontainer.error().message);
    const auto found = devcontainer.value_or(std::nullopt);
    if (found) requests.push_back(request_of(*found));
    const auto services = read_compose_files(project, project.repository, settings, found ? &found->content : nullptr);
    if (!services && requests.empty()) return Failure(services.error());
    if (!services) say(services.error().message);
    if (const auto files = services.value_or(std::nullopt)) requests.push_back(request_of(*files));
    if (const auto paths = TRY(tools::paths_to_trust(project, settings)); !paths.named.empty())
        requests.push_back(request_of(paths));
    if (const auto paths = TRY(agent_paths_to_trust(project, settings)); !paths.named.empty())
        requests.push_back(request_of(paths));
    if (requests.empty())
        return fail("{} has no {}. `berm init` writes one", project.repository.top, project_file_name);
    return requests;
}

void show(const std::vector<Request>& requests, const Options& options) {
    std::vector<PlanRow> rows;
    for (const auto& request : requests) {
        for (const auto& given : request.opened)
            rows.push_back({given.spec->key, given.value, given.source, request.is_trusted || options.has(yes_option)});
        if (options.has(json_option)) continue;
        if (request.opened.empty()) {
            print(fmt::format("{} only tightens, so it holds as it is.\n", inert(request.name)));
        } else {
            print(fmt::format("{} {}:\n{}", inert(request.name),
                              request.is_trusted ? "is trusted. It" : "asks for more than you allow. Trusted, it",
                              request.shown));
        }
    }
    if (options.has(json_option))
        print(trust_as_json(options.has(yes_option) || std::ranges::all_of(requests, &Request::is_trusted), rows));
}

Result<int> trust(const Arguments& arguments) {
    const auto& options = arguments.options;
    const auto project = TRY(Project::here());
    TRY(prepare_data_folder(project, project.repository));
    if (options.has(revoke_option)) {
        for (const auto kind : {Trusted::project_file, Trusted::devcontainer, Trusted::outside_paths,
                                Trusted::agent_paths, Trusted::compose, Trusted::chosen_devcontainer})
            TRY(set_trusted_text(project, std::nullopt, kind));
        say(
            fmt::format("{} is not trusted, so it can only tighten. Trust in a devcontainer, in services and in "
                        "outside paths is revoked too",
                        project_file_name));
        return 0;
    }
    auto requests = TRY(requests_of(project, options));
    if (const auto* laptop = remote::laptop(); laptop != nullptr && laptop->trust.has_shown) {
        std::erase_if(requests, [](const Request& one) {
            return one.is_trusted && (one.kind == Trusted::project_file || one.kind == Trusted::agent_paths);
        });
    }
    show(requests, options);
    std::erase_if(requests, [&](const Request& one) {
        return one.is_trusted || (one.opened.empty() && !options.has(yes_option));
    });
    if (requests.empty()) return 0;
    if (!options.has(yes_option) &&
        (options.has(json_option) || !confirm("Trust this exact text, in this repository?")))
        return refuse("{} is not trusted. In a script, `berm trust --yes` trusts it", requests.front().name);
    // Trust the text that was shown, even if a file has changed since.
    for (const auto& request : requests) TRY(set_trusted_text(project, request.text, request.kind));
    say("trusted. Any edit withdraws that, as does `berm trust --revoke`");
    if (const auto services = std::ranges::find(requests, Trusted::compose, &Request::kind); services != requests.end())
        say(fmt::format("in {}, only an edit of its images or Dockerfiles does", services->name));
    return 0;
}

}  // namespace

Handlers trust_handlers() {
    return {{"trust", trust}};
}

}  // namespace berm::cli
