#include "task/devcontainer/metadata.hpp"

#include "boundary/helper/inspect.hpp"
#include "task/launch/image.hpp"

namespace berm::devcontainer {

Result<Devcontainer> label_of(const Image& image, const Path& project) {
    if (image.config.devcontainer_metadata.empty()) return Devcontainer{};
    auto label = inspect_image_label(image.config.devcontainer_metadata, project);
    return label ? label : fail("the label devcontainer.metadata of {}: {}", image.name, label.error().message);
}

Result<Configuration> with_metadata(Configuration configuration, const std::optional<Image>& image,
                                    const Path& project) {
    auto& file = configuration.devcontainer;
    if (!file || !image || std::exchange(file->has_image_metadata, true)) return configuration;
    auto label = TRY(label_of(*image, project));
    append(label.refused, image->refused);
    const auto put_first = [](auto& own, const auto& more) { own.insert(own.begin(), more.begin(), more.end()); };
    put_first(file->environment, label.environment);
    put_first(file->commands, label.commands);
    sort_by_stage(file->commands);
    auto& settings = configuration.settings;
    if (!create_commands_of(label).empty() && settings.setup.value_or("") == file->setup) {
        file->setup = setup_of(*file);
        settings.written.add(setting::setup, {file->setup});
        settings.setup = file->setup;
    } else if (!create_commands_of(label).empty()) {
        label.unsupported.emplace_back("their create commands beside `setup`");
    }
    for (const auto& [list, why] :
         {std::pair{label.refused, "ways into the host"}, std::pair{label.unsupported, "not supported"}}) {
        if (!list.empty())
            configuration.notices.push_back(
                fmt::format("left out of the devcontainer's image and features, as {}: {}", why, join(list, ", ")));
    }
    append(file->refused, label.refused);
    append(file->unsupported, label.unsupported);
    return configuration;
}

Result<Configuration> with_metadata(const TaskContext& context) {
    const auto& [project, repository, task, configuration, deadline] = context;
    if (!configuration.devcontainer || configuration.devcontainer->has_image_metadata) return configuration;
    const auto& tier = *TRY(project.tiers.pick(configuration.settings, project.host.data, task.record.isolation));
    return with_metadata(configuration, TRY(ensure_image(project, repository, configuration, tier)), repository.top);
}

}  // namespace berm::devcontainer
