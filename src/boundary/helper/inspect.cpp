#include "boundary/helper/inspect.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/image_name.hpp"
#include "boundary/helper/helper.hpp"

namespace berm {
namespace {

using namespace protocol;

Result<Helper<InspectLink>> start_inspector() {
    return Helper<InspectLink>::start("berm-inspect", std::chrono::minutes(1));
}

bool is_inside(const Path& folder, const Path& path) {
    return path.normal() == path && folder.contains(path) && !contains(path.str(), '\0');
}

bool names_file_of(const Path& project, const Path& path) {
    return !path.is_absolute() && is_inside(project, project / path);
}

bool stays_in(const Path& project, const std::string& image, const std::optional<ImageBuild>& build) {
    return (image.empty() || ImageName::parse(image)) &&
           (!build || (names_file_of(project, build->dockerfile) && is_inside(project, build->context)));
}

bool stays_in(const Path& project, const ServiceSpec& service) {
    const auto is_plain = [&](const ServiceMount& mount) {
        using Kind = ServiceMount::Kind;
        return is_inside("/", mount.target) && (mount.kind != Kind::project || names_file_of(project, mount.source)) &&
               (mount.kind != Kind::volume || mount.source.empty() || check_plain_name(mount.source));
    };
    return check_plain_name(service.name) && stays_in(project, service.image, service.build) &&
           std::ranges::all_of(service.mounts, is_plain);
}

bool is_well_named(const FeatureWish& feature) {
    if (feature.is_local()) return !mentions(feature.id + "/", "/../") && inert(feature.id) == feature.id;
    return feature.is_url() ? Url::parse(feature.id).value_or(Url{}).secure : ImageName::parse(feature.id).has_value();
}

}  // namespace

Result<std::vector<TomlEntry>> inspect_toml(const std::string& text, const std::string& file_name) {
    const auto helper = TRY(start_inspector());
    auto entries = TRY(helper.ask<TomlEntries>(ParseToml{text, file_name})).entries;
    const auto is_whole = [](const TomlEntry& entry) {
        return !entry.key.empty() && (entry.is_list || entry.values.size() == 1);
    };
    if (!std::ranges::all_of(entries, is_whole)) return helper.broken("it gave a key with no name or no value");
    return entries;
}

Result<Devcontainer> inspect_devcontainer(const std::string& text, const Path& file, const Path& project,
                                          const std::string& lock) {
    const auto helper = TRY(start_inspector());
    auto found = TRY(helper.ask<Devcontainer>(ParseDevcontainer{text, file, project, lock}));
    const auto is_projects = [&](const Path& path) { return names_file_of(project, path); };
    if (!std::ranges::all_of(found.features, is_well_named) || !std::ranges::all_of(found.compose_files, is_projects) ||
        found.file != file || found.is_trusted || !stays_in(project, found.image, found.build) ||
        !std::ranges::all_of(found.compose_files, is_projects))
        return helper.broken("its answer names what lies outside the project");
    return found;
}

Result<Composition> inspect_composition(const ParseComposition& request) {
    const auto helper = TRY(start_inspector());
    auto found = TRY(helper.ask<Composition>(request));
    const auto stays = [&](const ServiceSpec& service) { return stays_in(request.project, service); };
    if (found.is_trusted || !std::ranges::all_of(found.services, stays) || (found.task && !stays(*found.task)))
        return helper.broken("its answer names what lies outside the project");
    return found;
}

Result<Devcontainer> inspect_image_label(const std::string& text, const Path& project) {
    return TRY(start_inspector()).ask<Devcontainer>(ParseImageLabel{text, project});
}

Result<Feature> inspect_feature(const std::string& text, const Path& devcontainer, const Path& project) {
    const auto helper = TRY(start_inspector());
    auto found = TRY(helper.ask<Feature>(ParseFeature{text, devcontainer, project}));
    if (!std::ranges::all_of(found.depends_on, is_well_named)) return helper.broken("it named no feature");
    return found;
}

InstalledTools installed_tools(const Path& home) {
    InstalledTools installed{{}, names_in(home / ".gradle/wrapper/dists"), names_in(home / ".local/share/uv/python")};
    const auto search_path = environment_variable("PATH");
    for (const Path folder : split(search_path, ':')) {
        for (auto& name : names_in(folder)) {
            if (access((folder / name).c_str(), X_OK) == 0) installed.programs.push_back(std::move(name));
        }
    }
    return installed;
}

Result<StarterFile> inspect_stacks(const Path& project, const InstalledTools& installed) {
    return TRY(start_inspector()).ask<StarterFile>(DetectStacks{project, installed});
}

Result<ImageManifest> inspect_manifest(const FindManifest& list,
                                       const std::function<Result<std::string>(const Blob&)>& read) {
    constexpr int most_documents = 64;
    const auto helper = TRY(start_inspector());
    TRY(helper.send(list));
    for (int documents = 0; documents < most_documents; ++documents) {
        auto message = TRY(helper.receive());
        if (auto* manifest = std::get_if<ImageManifest>(&message)) {
            const auto has_digest = [](const Blob& blob) { return !blob.digests.empty(); };
            if (has_digest(manifest->config) && std::ranges::all_of(manifest->layers, has_digest))
                return std::move(*manifest);
        }
        const auto* blob = std::get_if<Blob>(&message);
        if (blob == nullptr || !std::ranges::all_of(blob->digests, is_sha256)) break;
        TRY(helper.send(Content{TRY(read(*blob))}));
    }
    return helper.broken("it answered out of turn");
}

Result<DockerfileReading> inspect_dockerfile(const ParseDockerfile& file) {
    return TRY(start_inspector()).ask<DockerfileReading>(file);
}

Result<StepList> inspect_steps(const std::string& text, const std::string& file_name) {
    const auto helper = TRY(start_inspector());
    auto list = TRY(helper.ask<StepList>(ParseSteps{text, file_name}));
    if (list.steps.empty()) return helper.broken("it gave no step");
    return list;
}

Result<ImageConfig> inspect_image_config(const std::string& config) {
    return TRY(start_inspector()).ask<ImageConfig>(ParseImageConfig{config});
}

}  // namespace berm
