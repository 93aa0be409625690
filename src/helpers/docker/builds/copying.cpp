#include "helpers/docker/builds/copying.hpp"

#include "base/digest.hpp"
#include "base/encoding.hpp"

namespace berm::docker {
namespace {

bool has_wildcards(const Path& pattern) {
    return pattern.str().find_first_of("*?[") != std::string::npos;
}

// A link that is named is followed, and a link inside a folder is copied as it is.
std::optional<CopySource> source_at(const std::shared_ptr<const Archive>& archive, const Path& path,
                                    const std::string& name) {
    const auto* entry = archive->find(path);
    if (entry == nullptr) return std::nullopt;
    if (S_ISDIR(entry->mode)) return CopySource{true, archive->beneath(entry->path), archive};
    CopySource source{false, {*entry}, archive};
    source.entries.front().path = name;
    return source;
}

// ADD knows an archive by its content.
Result<> unpack(CopySource& source) {
    const auto& file = source.entries.front();
    if (mentions(file.path.str(), ".tar.") && !file.content.starts_with("\x1f\x8b"))
        return fail("ADD can unpack only tar and gzip. COPY {}, and unpack it with RUN", file.path);
    if (!file.content.starts_with("\x1f\x8b") &&
        !file.content.substr(std::min<std::size_t>(257, file.content.size())).starts_with("ustar"))
        return {};
    auto archive = Archive::of(file.content);
    if (!archive && (mentions(file.path.str(), ".tar") || file.path.str().ends_with(".tgz")))
        return Failure(archive.error());
    if (archive && !archive->beneath({}).empty())
        source = *source_at(std::make_shared<const Archive>(std::move(*archive)), {}, "");
    return {};
}

}  // namespace

Result<std::vector<CopySource>> sources_in_context(const Archive& context, const std::string& pattern, bool unpacks) {
    // The context outlasts the build, so this pointer need not own it.
    const std::shared_ptr<const Archive> archive(std::shared_ptr<void>(), &context);
    const auto wanted = inside_archive(pattern);
    const bool is_pattern = has_wildcards(wanted) && context.find(wanted) == nullptr;
    std::vector<CopySource> sources;
    for (const auto& path : is_pattern ? context.matches(wanted) : std::vector{wanted}) {
        auto source = source_at(archive, path, path.name());
        if (!source) return fail("{} is not in the build's context, or .dockerignore lists it", path);
        for (auto& entry : source->entries) entry.user = entry.group = 0;
        if (unpacks && !source->is_folder) TRY(unpack(*source));
        sources.push_back(std::move(*source));
    }
    return sources;
}

Result<std::vector<CopySource>> sources_in_image(const Workbench& image, const std::string& pattern) {
    const auto wanted = Path("/") / inside_archive(pattern);
    auto fixed = wanted;
    while (has_wildcards(fixed)) fixed = fixed.parent();
    const auto place = TRY(image.examine(fixed));
    if (!place) return fail("{} is not in that stage or image", fixed);
    const auto archive = std::make_shared<const Archive>(TRY(image.fetch(place->path)));
    const auto top = inside_archive(place->path.name());
    std::vector<CopySource> sources;
    for (const auto& path : fixed == wanted ? std::vector{top} : archive->matches(top / wanted.relative_to(fixed))) {
        auto source = source_at(archive, path, fixed == wanted ? wanted.name() : path.name());
        if (fixed != wanted && !source) {  // a link that leads out of the folder
            const auto real = place->path / path.relative_to(top);
            if (!has_wildcards(real)) append(sources, TRY(sources_in_image(image, real.str())));
            continue;
        }
        if (!source) return fail("the engine did not hand over {}", wanted);
        sources.push_back(std::move(*source));
    }
    return sources;
}

CopySource source_of_text(const std::string& name, std::string text, mode_t mode) {
    const auto storage = std::make_shared<const std::string>(std::move(text));
    return {false, {{name, S_IFREG | mode, 0, 0, std::time(nullptr), "", *storage}}, storage};
}

std::string digest_of_sources(const std::vector<CopySource>& sources) {
    Sha256 digest;
    for (const auto& source : sources) {
        digest.add(source.is_folder ? "folder" : "file");
        for (auto entry : source.entries) {
            entry.modified = 0;
            digest.add(tar_header(entry)).add(entry.content);
        }
    }
    return to_hex(digest.finish());
}

Result<> copy_into(const Workbench& bench, std::vector<CopySource> sources, const CopyTarget& target) {
    const auto owner = TRY(bench.owner_named(target.owner.value_or("")));
    const auto place = TRY(bench.examine(target.path));
    const bool is_one_file = sources.size() == 1 && !sources.front().is_folder;
    const bool renames = is_one_file && !target.is_folder && !(place && place->is_folder);
    const auto path = place ? place->path : target.path;
    std::vector<TarEntry> entries;
    for (const auto& source : sources) append(entries, source.entries);
    for (auto& entry : entries) {
        if (renames) entry.path = path.name();
        if (target.owner) std::tie(entry.user, entry.group) = std::pair(owner.user, owner.group);
        if (target.mode) entry.mode = (entry.mode & S_IFMT) | *target.mode;
    }
    return bench.put(renames ? path.parent() : path, owner, std::move(entries));
}

}  // namespace berm::docker
