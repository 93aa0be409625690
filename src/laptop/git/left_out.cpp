#include "laptop/git/left_out.hpp"

namespace berm::laptop {
namespace {

Strings secrets_left_out(const Settings& settings, const std::list<Mirrored>& all) {
    auto named = settings.env_files;
    append(named, settings.copy);
    append(named, settings.carry);
    const auto& top = all.front().repository.top;
    Strings secrets;
    for (const auto& mirrored : all) {
        for (const auto& path : mirrored.secrets()) {
            const auto whole = mirrored.repository.top / path;
            if (std::ranges::none_of(named, [&](const Path& one) { return one.contains(whole); }))
                secrets.push_back((top.contains(whole) ? whole.relative_to(top) : whole).str());
        }
    }
    return secrets;
}

// `setup` may be waiting for trust, which the rig says.
bool may_get_dependencies(const Configuration& configuration, const Path& top) {
    const auto& settings = configuration.settings;
    const auto installs = [](const SettingValue& given) {
        return given.is(setting::setup) || given.is(setting::image);
    };
    return settings.setup || settings.image || !settings.carry.empty() || exists(top / ".devcontainer") ||
           std::ranges::any_of(configuration.left_out, installs);
}

}  // namespace

Strings notices_on_what_stays(const Call& call, const std::list<Mirrored>& all) {
    const auto& configuration = call.configuration.value();
    Strings notices;
    for (const auto& mirrored : all) append(notices, mirrored.notices);
    if (const auto secrets = secrets_left_out(configuration.settings, all); !secrets.empty())
        notices.push_back(notice_of_secrets_left_out(secrets));
    const auto folders = all.front().dependencies();
    if (!folders.empty() && !may_get_dependencies(configuration, all.front().repository.top))
        notices.push_back(fmt::format(
            "your installed dependencies stay on the laptop: {}. `berm init` writes a `setup` that installs them on {}",
            some_of(names_of(folders)), call.rig));
    return notices;
}

}  // namespace berm::laptop
