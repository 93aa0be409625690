#include "task/store/compose_file.hpp"

#include "base/digest.hpp"
#include "boundary/helper/inspect.hpp"
#include "boundary/view/secret_files.hpp"
#include "images/compose_program.hpp"
#include "settings/path_presets.hpp"
#include "task/store/project_file.hpp"

namespace berm {
namespace {

constexpr std::size_t most_compose_inputs = 256;

// The files that a task would see, among those that a Compose file may include or take variables from.
Result<std::set<Path>> candidates_in(const Repository& checkout, const Settings& settings) {
    const auto hidden = hidden_by(settings, checkout.top);
    const auto listed =
        TRY(checkout.git.run({"ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", "--", "*.yml",
                              "*.yaml", ":(glob,icase)**/*env*", ":(glob,icase)**/*env*/*"}));
    std::set<Path> seen;
    for (const auto line : split(listed, '\0')) {
        const Path file = line.substr(2);
        if (!hidden.match(file) && !(line.starts_with('?') && looks_secret(checkout.top / file))) seen.insert(file);
    }
    // A link may lead to a file that a task would not see.
    auto kept = seen;
    std::erase_if(kept, [&](const Path& file) {
        if (!read_link(checkout.top / file)) return false;
        const auto real = real_path(checkout.top / file).value_or("/");
        return !checkout.top.contains(real) || !seen.contains(real.relative_to(checkout.top));
    });
    return kept;
}

// What a new clone would be told to copy `.env.example` to.
Path place_of_example(const Path& file) {
    const auto& text = file.str();
    const auto dot = text.rfind('.');
    const bool is_example = dot != std::string::npos && mentions(file.name(), "env") &&
                            contains(split(".example .sample .template .dist", ' '), text.substr(dot));
    return is_example ? Path(text.substr(0, dot)) : file;
}

// Beside the named files, Compose gets each file whose name stands in one that it has got.
Result<std::vector<PlannedFile>> gather_files(const Project& project, const Repository& checkout,
                                              const Settings& settings, const std::vector<Path>& named) {
    // A task's branch could track a name that is a secret of the user's in the checkout that is read.
    const auto candidates = TRY(candidates_in(configuring_checkout(project, checkout), settings));
    std::map<Path, Path> sources;  // by the place where Compose finds each
    for (const auto& file : candidates) sources.emplace(file, file);
    for (const auto& file : candidates) sources.emplace(place_of_example(file), file);
    std::vector<PlannedFile> files;
    for (const auto& file : named) {
        auto text = TRY(read_project_text(project, checkout, file));
        if (!text) return fail("the project has no {}", file);
        sources.erase(file);
        files.push_back({file, std::move(*text)});
    }
    for (std::size_t index = 0; index < files.size(); ++index) {
        if (files.size() > most_compose_inputs) return fail("it names over {} other files", most_compose_inputs);
        const auto naming = files[index];
        for (const auto& [place, source] : std::exchange(sources, {})) {
            if (place != naming.path.parent() / ".env" && !mentions(naming.content, place.name())) {
                sources.emplace(place, source);
            } else if (auto text = read_project_text(project, checkout, source).value_or(std::nullopt)) {
                files.push_back({place, std::move(*text)});
            }
        }
    }
    return files;
}

// Compose takes a tenth of a second, and every start asks.
Result<images::ComposeOutput> remembered_output(const Project& project, const images::ComposeInput& input) {
    Strings key{input.project.str(), digest_of(names_of(input.named)), digest_of(input.variables)};
    for (const auto& file : input.files) append(key, {file.path.str(), file.content});
    const auto memo = project.store.layers().memos() / ("compose-" + digest_of(key));
    const auto stored = contents_of(memo);
    if (const auto parts = split(stored, '\0'); parts.size() >= 2)
        return images::ComposeOutput{parts[0], std::string(parts[1]), {parts.begin() + 2, parts.end()}};
    TRY(project.store.make(project.repository.common_directory));
    auto output = TRY(images::run_compose(input, project.store.scratch()));
    Strings parts{output.copy.str(), output.json};
    append(parts, output.unset_variables);
    if (make_folders(memo.parent()))
        best_effort(replace_file(memo, join(parts, std::string(1, '\0')), Durability::cached));
    return output;
}

Result<> take_dockerfile(const Project& project, const Repository& checkout, ImageBuild& build) {
    if (!checkout.top.contains(TRY(real_path(build.context))))
        return fail("its build's context, {}, leads out of the project", build.context);
    if (!build.text.empty()) return {};
    const auto text = TRY(read_project_text(project, checkout, build.dockerfile));
    if (!text) return fail("it names {}, which does not exist", build.dockerfile);
    build.text = *text;
    return {};
}

Strings notices_on(const ComposeFiles& found, const Strings& unset_variables) {
    const auto& file = found.files.front();
    Strings lines;
    if (const auto& refused = found.content.refused; !refused.empty())
        lines.push_back(fmt::format("refused in {}, as ways into the host: {}", file, join(refused, ", ")));
    if (const auto& unsupported = found.content.unsupported; !unsupported.empty())
        lines.push_back(fmt::format("left out of {}, as not supported: {}", file, join(unsupported, ", ")));
    if (!unset_variables.empty()) {
        lines.push_back(fmt::format("in {}, these are empty: {}. Compose gets only what `--env NAME=VALUE` gives", file,
                                    some_of(unset_variables)));
    }
    return lines;
}

Result<ComposeFiles> read_files(const Project& project, const Repository& checkout, const Settings& settings,
                                const std::vector<Path>& named, const Devcontainer* devcontainer) {
    images::ComposeInput input{checkout.top, named, TRY(gather_files(project, checkout, settings, named))};
    // The host's own value may be a key, which the task itself gets only as a placeholder.
    for (const auto& entry : settings.env) {
        if (contains(entry, '=')) input.variables.push_back(entry);
    }
    const auto output = TRY(remembered_output(project, input));
    protocol::ParseComposition request{output.json, checkout.top, output.copy};
    if (devcontainer != nullptr) {
        request.task_service = devcontainer->compose_service;
        request.run_services = devcontainer->run_services;
    }
    if (!settings.compose_services.empty()) request.run_services = settings.compose_services;
    ComposeFiles found{named, TRY(inspect_composition(request))};
    std::set<std::string> to_trust;
    const auto take = [&](ServiceSpec& service) -> Result<> {
        if (service.build) TRY(take_dockerfile(project, checkout, *service.build));
        const auto& build = service.build;
        to_trust.insert(build ? digest_of({build->text, digest_of(build->arguments)}) : service.image);
        return {};
    };
    for (auto& service : found.content.services) TRY(take(service));
    if (found.content.task) TRY(take(*found.content.task));
    found.to_trust = join({to_trust.begin(), to_trust.end()}, "\n");
    std::string encoded;
    protocol::encode(protocol::FromInspect(found.content), encoded);
    found.digest = digest_of({encoded});
    const auto trusted = TRY(trusted_text(project.store, Trusted::compose)).value_or("");
    found.content.is_trusted = std::ranges::all_of(
        to_trust, [&](const std::string& one) { return one.empty() || contains(split(trusted, '\n'), one); });
    found.notices = notices_on(found, output.unset_variables);
    if (!found.content.is_trusted && !trusted.empty()) {
        found.notices.push_back(fmt::format(
            "the images of {} have changed, so until `berm trust` they are fetched with no login", named.front()));
    }
    return found;
}

}  // namespace

Result<std::optional<ComposeFiles>> read_compose_files(const Project& project, const Repository& checkout,
                                                       const Settings& settings, const Devcontainer* devcontainer) {
    if (devcontainer != nullptr && devcontainer->compose_files.empty()) devcontainer = nullptr;
    auto named = devcontainer != nullptr ? devcontainer->compose_files : std::vector<Path>{};
    std::vector<Path> own;
    for (const Path name : settings.compose) {
        const auto path = (name.is_absolute() ? name : checkout.top / name).normal();
        if (!checkout.top.contains(path)) return fail("--compose: {} lies outside the project", name);
        own.push_back(path.relative_to(checkout.top));
        if (name == "none") own.clear();
    }
    for (const auto& file : own) {
        if (!contains(named, file)) named.push_back(file);
    }
    if (named.empty()) return std::nullopt;
    auto found = read_files(project, checkout, settings, named, devcontainer);
    if (!found) return fail("{}: {}", join(names_of(named), ", "), found.error().message);
    return std::optional(std::move(*found));
}

void take_task_service(Devcontainer& devcontainer, const Composition& composition) {
    if (devcontainer.compose_files.empty() || !composition.task) return;
    const auto& service = *composition.task;
    devcontainer.image = service.image;
    devcontainer.build = service.build;
    if (devcontainer.container_user.empty()) devcontainer.container_user = service.user;
    devcontainer.environment.insert(devcontainer.environment.begin(), service.environment.begin(),
                                    service.environment.end());
}

}  // namespace berm
