#include "task/devcontainer/users.hpp"

#include "base/tree.hpp"
#include "images/image_store.hpp"
#include "planner/accounts.hpp"
#include "planner/image_plan.hpp"

namespace berm::devcontainer {
namespace {

// No sandbox shows this top folder of a layer.
constexpr const char* probed_variables = ".berm/variables";
constexpr std::string_view variables_of_session =
    "_ SHLVL OLDPWD PS1 PS2 PROMPT_COMMAND PROMPT_DIRTRIM LS_COLORS USER LOGNAME SHELL TERM GPG_TTY EDITOR GIT_EDITOR";
// A project in the place of one of these would leave no system.
constexpr std::string_view folders_of_system =
    "/bin /etc /home /lib /lib64 /opt /root /sbin /usr /usr/bin /usr/lib /usr/local /usr/share /var";

Account account_of(std::string_view user, const Image& image) {
    const auto given = cut(user, ':').first;
    const auto accounts = start_of_file_in(image, "/etc/passwd");
    for (const auto line : split(accounts, '\n')) {
        const auto name = account_field(line, 0);
        if ((name == given || account_field(line, 2) == given) && check_plain_name(name))
            return {std::string(name), Path(account_field(line, 5)).normal()};
    }
    // A feature may be about to make the account.
    if (given == "root" || parse_unsigned(given) || !check_plain_name(given)) return {"root", "/root"};
    return {std::string(given), Path("/home") / given};
}

Strings entries_of(const std::string& text) {
    const auto entries = split(text, '\0');
    return {entries.begin(), entries.end()};
}

// Debian's /etc/profile resets PATH, so what the shell lost of the image's own comes back.
std::string merged_path(std::string_view probed, std::string_view own) {
    Strings folders;
    for (const auto folder : split(probed, ':')) {
        if (!contains(split(own, ':'), folder) && !contains(split(usual_path_of_images, ':'), folder) &&
            !folder.ends_with("/games") && !contains(folders, folder))
            folders.emplace_back(folder);
    }
    folders.emplace_back(own);
    return join(folders, ":");
}

// Version managers get on the PATH through the files that a login shell reads. Other tools ask such a shell too.
Result<Strings> probe_variables(const Workshop& workshop, Image image, const Account& user, const Path& scratch) {
    if (!has_file(image, "/bin/bash") || workshop.lacks_runtime()) return Strings{};
    TRY(make_folders(scratch / "stage/berm-probe"));
    image.layers.insert(image.layers.begin(), scratch / "stage");
    const auto script = fmt::format(
        "export HOME={} USER={}; cd; mkdir -p .local/bin; cat /proc/self/environ >/berm-probe/before\n"
        "timeout=; command -v timeout >/dev/null && timeout='timeout -s KILL 60'\n"
        "$timeout /bin/bash -lic 'cat /proc/self/environ >/berm-probe/after' >/dev/null 2>&1; true",
        shell_words({user.home.str()}), user.name);
    TRY(run_image_step(workshop, {image, script}, scratch / "probed"));
    const Image probed{.layers = {scratch / "probed"}};
    const auto before = entries_of(start_of_file_in(probed, "/berm-probe/before"));
    Strings added;
    for (const auto& entry : entries_of(start_of_file_in(probed, "/berm-probe/after"))) {
        const auto [name, value] = cut(entry, '=');
        if (contains(before, entry) || contains(split(variables_of_session, ' '), name) || !may_be_described(name))
            continue;
        added.push_back(name == "PATH" ? "PATH=" + merged_path(value, value_in_image(image, "PATH")) : entry);
    }
    return added;
}

Result<> make_users_layer(const Workshop& workshop, const Image& image, const Account& user,
                          const std::vector<Path>& volumes, const Path& layer) {
    const auto& home = workshop.project.host.home;
    const auto& top = workshop.repository.top;
    const auto is_clear = [&](const Path& place) {
        return std::ranges::none_of(std::array{home, top},
                                    [&](const Path& own) { return own.contains(place) || place.contains(own); });
    };
    TRY(add_sudo(image, layer));
    if (!user.home.empty() && is_clear(user.home)) TRY(add_link(image, layer, user.home, home));
    const auto& usual = workshop.configuration.devcontainer->workspace_folder;
    if (is_clear(usual) && !contains(split(folders_of_system, ' '), usual.str()))
        TRY(add_link(image, layer, usual, top));
    for (const auto& volume : volumes) {
        if (is_clear(volume)) TRY(add_folder(image, layer, volume));
    }
    const auto variables = TRY(probe_variables(workshop, image, user, layer.parent()));
    return place_file(layer / probed_variables, join(variables, std::string(1, '\0')));
}

}  // namespace

Users users_of(const Devcontainer& file, const Devcontainer& label, const Image& image) {
    const auto either = [](const std::string& one, const std::string& other) { return one.empty() ? other : one; };
    const auto container = either(file.container_user, either(label.container_user, image.config.user));
    return {account_of(container, image),
            account_of(either(file.remote_user, either(label.remote_user, container)), image)};
}

Result<Image> fit_to_user(const Workshop& workshop, Image image, const Devcontainer& label) {
    const auto& file = *workshop.configuration.devcontainer;
    auto user = users_of(file, label, image).remote;
    // A system account's home, such as /usr/sbin, is not its own.
    if (user.home != "/root" && user.home.parent() != "/home") user.home = {};
    auto volumes = label.volumes;
    append(volumes, file.volumes);
    Strings key{user.name, workshop.project.host.home.str(), workshop.repository.top.str(), file.workspace_folder.str(),
                workshop.lacks_runtime() ? "unprobed" : "probed"};
    append(key, names_of(volumes));
    auto fitted = TRY(images::ImageStore(workshop.project.host.data).extend(image, key, [&](const Path& layer) {
        return make_users_layer(workshop, image, user, volumes, layer);
    }));
    append(fitted.config.environment, entries_of(contents_of(fitted.layers.front() / probed_variables)));
    if (!user.home.empty()) fitted.home = folders_at(image, user.home);
    if (user.name != "root") fitted.user = user.name;
    return fitted;
}

}  // namespace berm::devcontainer
