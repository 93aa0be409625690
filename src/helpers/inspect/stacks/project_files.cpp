#include "helpers/inspect/stacks/project_files.hpp"

#include <dirent.h>
#include <fcntl.h>

#include "base/files.hpp"
#include "helpers/inspect/stacks/words.hpp"
#include "toml/whole_toml.hpp"

namespace berm::stacks {

constexpr std::size_t largest_manifest = std::size_t{1} << 20U;
constexpr std::size_t head_size = std::size_t{32} << 10U;
constexpr std::size_t most_bytes_read = std::size_t{64} << 20U;
constexpr std::size_t most_files_sampled = 300;
constexpr std::size_t most_files_listed = 30'000;
constexpr std::size_t most_folders_listed = 3'000;
constexpr std::size_t deepest_folder_listed = 12;
constexpr std::size_t most_ignore_lines = 1'000;
constexpr std::size_t most_notices = 20;

Manifest::Manifest(const std::vector<TomlEntry>& entries) {
    for (const auto& entry : entries) values_[join(entry.key, ".") + "."] = entry.texts();
}

bool Manifest::has(const std::string& key) const {
    const auto found = values_.lower_bound(key + ".");
    return found != values_.end() && found->first.starts_with(key + ".");
}

Strings Manifest::values(const std::string& key) const {
    Strings found;
    const auto prefix = key + ".";
    for (auto at = values_.lower_bound(prefix); at != values_.end() && at->first.starts_with(prefix); ++at)
        append(found, at->second);
    return found;
}

Strings Manifest::items(const std::string& key) const {
    if (const auto found = values_.find(key + "."); found != values_.end()) return found->second;
    Strings found;
    for (const auto& index : keys(key)) {
        if (const auto item = values_.find(fmt::format("{}.{}.", key, index));
            item != values_.end() && parse_unsigned(index))
            append(found, item->second);
    }
    return found;
}

std::string Manifest::value(const std::string& key) const {
    return join(values(key), " ");
}

Strings Manifest::keys(const std::string& table) const {
    Strings found;
    const auto prefix = table + ".";
    for (auto at = values_.upper_bound(prefix); at != values_.end() && at->first.starts_with(prefix); ++at) {
        const auto key = cut(std::string_view(at->first).substr(prefix.size()), '.').first;
        if (found.empty() || found.back() != key) found.emplace_back(key);
    }
    return found;
}

ProjectFiles::ProjectFiles(const Path& top, Path folder, Strings& notices) : notices_(&notices) {
    if (auto opened = open_file(top, O_PATH | O_DIRECTORY)) top_ = std::move(*opened);
    Strings lines;
    const auto ignore_file = head(".gitignore");
    for (const auto line : split(ignore_file, '\n')) {
        if (!line.starts_with('#') && lines.size() < most_ignore_lines) lines.emplace_back(trim(line));
    }
    ignored_ = Globs(std::move(lines));
    folder_ = std::move(folder);
    walk();
}

void ProjectFiles::walk() {
    std::vector<Path> folders{Path()};
    for (std::size_t at = 0; at < folders.size(); ++at) {
        const auto folder = folders[at];
        const auto opened = open_beneath(top_, folder_ / folder, O_RDONLY | O_DIRECTORY);
        auto entries =
            opened ? list_with_types(*opened).value_or(std::vector<FolderEntry>{}) : std::vector<FolderEntry>{};
        std::ranges::sort(entries, {}, &FolderEntry::name);
        if (!folder.empty() && has(folder / "pyvenv.cfg")) continue;
        for (const auto& [name, type] : entries) {
            if (all_.size() >= most_files_listed) return;
            if (name.starts_with('.')) continue;
            const auto path = folder / name;
            if (type != DT_DIR && (type != DT_UNKNOWN || !has_folder(path))) {
                all_.push_back(path);
            } else if (folders.size() < most_folders_listed && split(path.str(), '/').size() <= deepest_folder_listed &&
                       !is_one_of(name, "node_modules vendor __pycache__") && !is_ignored(path, true)) {
                folders.push_back(path);
            }
        }
    }
}

std::uint32_t ProjectFiles::type_of(const Path& path) const {
    const auto opened = open_in_root(top_, folder_ / path, O_PATH);
    return opened ? status_of(*opened, "").value_or(FileStatus{}).st_mode & S_IFMT : 0;
}

bool ProjectFiles::has(const Path& path) const {
    return type_of(path) == S_IFREG;
}

bool ProjectFiles::has_folder(const Path& path) const {
    return type_of(path) == S_IFDIR;
}

bool ProjectFiles::is_ignored(const Path& path, bool is_folder) const {
    return ignored_.match(folder_ / path, is_folder).has_value();
}

Strings ProjectFiles::names(const Path& folder) const {
    const auto opened = open_in_root(top_, folder_ / folder, O_RDONLY | O_DIRECTORY);
    auto found = opened ? list_folder(*opened).value_or(Strings{}) : Strings{};
    std::ranges::sort(found);
    return found;
}

std::vector<Path> ProjectFiles::matching(std::string_view globs) const {
    const auto lines = split(globs, ' ');
    const Globs wanted(Strings(lines.begin(), lines.end()));
    auto found = all_;
    std::erase_if(found, [&](const Path& path) { return !wanted.match(path); });
    return found;
}

Result<std::string> ProjectFiles::read_up_to(const Path& path, std::size_t size) const {
    if (!has(path)) return fail("it is not a plain file");
    if (bytes_read_ > most_bytes_read) return fail("64M of the project were read already, which is the limit");
    const auto file = TRY(open_in_root(top_, folder_ / path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
    std::string bytes;
    while (bytes.size() < size) {
        const auto piece = TRY(read_some(file.get()));
        if (piece.empty()) break;
        bytes += piece;
    }
    bytes.resize(std::min(bytes.size(), size));
    bytes_read_ += bytes.size();
    if (bytes.size() > largest_manifest) return fail("it is over 1M, which is past the limit");
    if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
    if (!contains(bytes, '\n')) std::ranges::replace(bytes, '\r', '\n');
    std::erase(bytes, '\r');
    return bytes;
}

std::string ProjectFiles::text(const Path& path) const {
    if (type_of(path) == 0) return "";
    auto bytes = read_up_to(path, largest_manifest + 1);
    if (bytes && contains(*bytes, '\0')) bytes = fail("it is UTF-16 or binary. Save it as UTF-8 text");
    if (!bytes) notice_unread(path, bytes.error().message);
    return bytes.value_or("");
}

std::string ProjectFiles::head(const Path& path) const {
    return read_up_to(path, head_size).value_or("");
}

std::string ProjectFiles::sample(const std::vector<Path>& paths) const {
    std::string joined = "\n";
    for (std::size_t at = 0; at < std::min(paths.size(), most_files_sampled); ++at) joined += head(paths[at]) + "\n";
    return joined;
}

Manifest ProjectFiles::toml(const Path& path) const {
    const auto entries = parse_whole_toml(text(path), "line");
    if (!entries) notice_unread(path, "line " + std::string(cut(entries.error().message, ':').second));
    return entries ? Manifest(*entries) : Manifest();
}

void ProjectFiles::notice(const std::string& text) const {
    if (notices_->size() < most_notices) add_once(*notices_, inert(text));
}

void ProjectFiles::notice_unread(const Path& path, std::string_view why) const {
    notice(fmt::format("{} was not read, so check the commands: {}", folder_ / path, why));
}

bool is_incidental(const Path& path) {
    return has_word(
        path.parent().str(),
        "example examples sample samples demo demos doc docs website site bench benches benchmark benchmarks "
        "fuzz fuzzing fixtures testdata third thirdparty 3rdparty external extern deps vendored scripts tools "
        "template templates playground");
}

}  // namespace berm::stacks
