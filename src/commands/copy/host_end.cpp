#include "commands/copy/host_end.hpp"

#include "base/console.hpp"
#include "commands/copy/arrival.hpp"
#include "commands/options.hpp"

namespace berm::cli {

TypedCopy TypedCopy::of(const Arguments& arguments) {
    const auto& words = arguments.command;
    const bool is_inward = words.at(0).starts_with('/');
    const std::string inside(cut(words.at(is_inward ? 1 : 0), ':').second);
    return {
        is_inward, words.at(is_inward ? 0 : 1), inside.empty() ? "." : inside,
        is_inward && !arguments.options.has(secrets_option) ? Withheld::Secrets::withheld : Withheld::Secrets::shown,
        arguments.options.has(replace_option)};
}

std::string name_in_folder(const Path& source) {
    const auto name = source.name();
    return name.empty() || name == ".." || source == "~" ? "." : name;
}

Result<Path> HostEnd::admit(const Path& source) const {
    auto real = TRY(withheld_.admit(source));
    const auto mode = status_of(real).value_or(FileStatus{}).st_mode;
    if (!S_ISREG(mode) && !S_ISDIR(mode)) return fail("{} is neither a file nor a folder", source);
    return real;
}

Result<> HostEnd::send(const Path& real, const transfer::Sink& sink) {
    return transfer::pack_tree(real, transfer::Times::dropped, sink, [&](const Path& path, const auto& status) {
        const auto objection = withheld_.objection_to(real / path, S_ISDIR(status.st_mode));
        if (!objection.empty()) note_left_out(objection, path);
        return objection.empty() && !is_whiteout(status);
    });
}

Result<Path> HostEnd::receive(const TypedCopy& typed, const TreeSource& tree) {
    const auto name = name_in_folder(typed.inside);
    Path destination = typed.on_host;
    const bool is_around = typed.on_host.ends_with('/') || is_folder(destination);
    TRY(withheld_.check_links(is_around ? destination : destination.parent()));
    if (is_around) destination = real_path(destination).value_or(destination) / (name == "." ? "" : name);
    const auto replaces = typed.replaces ? Arrival::Replaces::any_file : Arrival::Replaces::only_the_named_file;
    for (const auto& path : TRY(Arrival::receive(destination, replaces, tree)))
        note_left_out("is a git directory or a link that leads out of the copy", path);
    return destination.normal();
}

void HostEnd::say_what_was_left_out() const {
    for (const auto& [objection, paths] : left_out_)
        say(fmt::format("left out, since each {}: {}", objection, some_of(paths)));
}

}  // namespace berm::cli
