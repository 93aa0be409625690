#include "helpers/docker/builds/archive.hpp"

#include <fnmatch.h>

#include <charconv>

#include "base/encoding.hpp"
#include "base/units.hpp"
#include "helpers/docker/routes.hpp"
#include "helpers/docker/upload.hpp"

namespace berm::docker {
namespace {

constexpr Bytes largest_archive = mebibytes(1024);
constexpr std::size_t most_entries = 1'000'000;
constexpr std::size_t longest_path = 4096;

std::string_view text_field(std::string_view header, std::size_t at, std::size_t size) {
    return cut(header.substr(at, size), '\0').first;
}

std::uint64_t number_field(std::string_view header, std::size_t at, std::size_t size) {
    if (header[at] == '\x80') return from_big_endian(header.substr(at + size - 4, 4));
    const auto digits = trim(text_field(header, at, size));
    std::uint64_t number = 0;
    std::from_chars(digits.begin(), digits.end(), number, 8);
    return number;
}

// Each record is "LENGTH NAME=VALUE\n".
void take_attributes(std::string_view records, std::map<std::string_view, std::string_view>& into) {
    while (true) {
        const auto length = parse_unsigned(cut(records, ' ').first).value_or(0);
        if (length == 0 || length > records.size()) return;
        const auto [name, value] = cut(cut(records.substr(0, length - 1), ' ').second, '=');
        into[name] = value;
        records.remove_prefix(length);
    }
}

}  // namespace

Path inside_archive(const Path& path) {
    return Path("/" + path.str()).normal().relative_to("/");
}

Result<Archive> Archive::screened(const std::function<Result<>(const Take&)>& pour) {
    Archive archive;
    archive.bytes_ = std::make_shared<std::string>();
    UploadScreen screen([&](std::string_view piece) -> Result<> {
        if (archive.bytes_->append(piece).size() <= largest_archive.count) return {};
        return reject(status::forbidden, "a build can copy {} at once at most. List more in .dockerignore",
                      largest_archive);
    });
    TRY(pour([&](std::string_view piece) { return screen.feed(piece); }));
    TRY(archive.index());
    return archive;
}

Result<Archive> Archive::read(gateway::Channel& channel, gateway::Framing body) {
    channel.limit_silence(std::chrono::minutes(5));
    return screened([&](const Take& take) { return gateway::read_body(channel, body, gateway::never, take); });
}

Result<Archive> Archive::of(std::string_view bytes) {
    return screened([&](const Take& take) { return take(bytes); });
}

void Archive::add(TarEntry entry) {
    for (auto folder = entry.path.parent(); !folder.empty() && !entries_.contains(folder); folder = folder.parent())
        entries_[folder] = {folder, S_IFDIR | 0755};
    if (!entry.path.empty()) entries_[entry.path] = std::move(entry);
}

Result<> Archive::index() {
    entries_[{}] = {{}, S_IFDIR | 0755};
    std::map<std::string_view, std::string_view> attributes;
    std::size_t names_size = 0;
    for (std::string_view rest = *bytes_; rest.size() >= tar_block && rest.front() != '\0';) {
        const auto header = rest.substr(0, tar_block);
        const auto size = number_field(header, 124, 12);
        const auto content = rest.substr(tar_block, size);
        if (content.size() < size) return reject(status::bad_request, "an archive is cut short");
        rest.remove_prefix(std::min(rest.size(), tar_block + size + tar_padding(size).size()));
        const char kind = header[156];
        if (kind == 'x') take_attributes(content, attributes);
        if (kind == 'L' || kind == 'K') attributes[kind == 'L' ? "path" : "linkpath"] = cut(content, '\0').first;
        if (kind == 'x' || kind == 'L' || kind == 'K') continue;

        const auto start = text_field(header, 257, 6) == "ustar" ? text_field(header, 345, 155) : "";
        const auto usual_path = fmt::format("{}/{}", start, text_field(header, 0, 100));
        const auto path = attributes.try_emplace("path", usual_path).first->second;
        const auto target = attributes.try_emplace("linkpath", text_field(header, 157, 100)).first->second;
        names_size += path.size() * split(path, '/').size();
        if (std::max(path.size(), target.size()) > longest_path || entries_.size() > most_entries ||
            names_size > largest_archive.count)
            return reject(status::forbidden, "an archive has too many files, or too long a path");
        const auto id = [&](const char* name, std::size_t at) {
            return static_cast<std::uint32_t>(parse_unsigned(attributes[name]).value_or(number_field(header, at, 8)));
        };
        const mode_t other_kind = kind == '2' ? S_IFLNK : S_IFREG;
        TarEntry entry{inside_archive(path),
                       (kind == '5' ? S_IFDIR : other_kind) | static_cast<mode_t>(number_field(header, 100, 8) & 07777),
                       id("uid", 108),
                       id("gid", 116),
                       static_cast<std::int64_t>(number_field(header, 136, 12)),
                       std::string(kind == '2' ? target : ""),
                       content};
        // A hard link becomes a copy.
        if (const auto* original = kind == '1' ? find(target) : nullptr) entry.content = original->content;
        add(std::move(entry));
        attributes.clear();
    }
    return {};
}

const TarEntry* Archive::find(const Path& path) const {
    constexpr int most_links = 40;
    auto wanted = inside_archive(path);
    for (int links = 0; links < most_links; ++links) {
        auto reached = wanted;
        while (!entries_.contains(reached)) reached = reached.parent();
        const auto& entry = entries_.at(reached);
        if (!S_ISLNK(entry.mode)) return reached == wanted ? &entry : nullptr;
        const Path target = entry.link_target;
        wanted =
            inside_archive((target.is_absolute() ? target : reached.parent() / target) / wanted.relative_to(reached));
    }
    return nullptr;
}

std::vector<Path> Archive::matches(const Path& pattern) const {
    std::vector<Path> found;
    for (const auto& [path, entry] : entries_) {
        if (!path.empty() && fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME) == 0) found.push_back(path);
    }
    return found;
}

std::vector<TarEntry> Archive::beneath(const Path& folder) const {
    std::vector<TarEntry> found;
    for (const auto& [path, entry] : entries_) {
        if (path != folder && (folder.empty() || folder.contains(path)))
            found.emplace_back(entry).path = path.relative_to(folder);
    }
    return found;
}

}  // namespace berm::docker
