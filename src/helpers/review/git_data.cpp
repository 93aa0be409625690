#include "helpers/review/git_data.hpp"

#include <ctime>

namespace berm::review {
namespace {

constexpr std::size_t largest_object = 16U << 20U;
constexpr std::size_t most_bytes_read = 256U << 20U;
constexpr std::clock_t most_processor_time = 60 * CLOCKS_PER_SEC;

// ":MODE MODE ID ID STATUS", with one more colon, mode and id for each further parent.
RawChange parse_raw_change(std::string_view heading, std::string_view path) {
    const auto parents = heading.find_first_not_of(':');
    const auto fields = split(heading.substr(parents), ' ');
    const auto entry = [&](std::size_t at) {
        if (fields.at(at) == "000000") return TreeEntry{};
        return TreeEntry{std::string(fields.at(at)), std::string(fields.at(parents + 1 + at))};
    };
    RawChange change{.path = path, .after = entry(parents)};
    for (std::size_t at = 0; at < parents; ++at) change.before.push_back(entry(at));
    return change;
}

Result<> diff_trees(const GitData& git, GitData::About about, const Strings& ids, const TakeChange& take) {
    std::string commit;
    std::string heading;
    Records records('\0', [&](std::string_view record) {
        if (heading.empty()) {
            (record.starts_with(':') ? heading : commit) = record;
            return;
        }
        auto change = parse_raw_change(std::exchange(heading, {}), record);
        change.commit = commit;
        take(std::move(change));
    });
    return git.stream(about, ids, [&](std::string_view chunk) { records.feed(chunk); });
}

}  // namespace

Result<> GitData::stream(About about, Strings objects, const ChunkHandler& take) const {
    berm_.send(protocol::AskGit{about, number_, std::move(objects)});
    while (true) {
        const auto message = TRY(berm_.receive(protocol::for_ever));
        if (std::holds_alternative<protocol::Done>(message)) return {};
        const auto* piece = std::get_if<protocol::Content>(&message);
        if (piece == nullptr) return protocol::unexpected(message);
        take(piece->bytes);
    }
}

Result<std::string> GitData::read(About about, Strings objects) const {
    std::string output;
    TRY(stream(about, std::move(objects), [&](std::string_view piece) { output += piece; }));
    return output;
}

Result<std::optional<GitData>> GitData::submodule(const Path& path, const Range& range) const {
    berm_.send(protocol::OpenSubmodule{number_, path, {range.base, range.tip}});
    if (!TRY(berm_.expect<protocol::Answered>(protocol::for_ever)).yes) return std::nullopt;
    auto opened = *this;
    opened.number_ = ++*last_number_;
    return std::optional(opened);
}

Result<> list_changes(const GitData& git, const Range& work, const TakeChange& take) {
    return diff_trees(git, GitData::About::tree_changes, {work.base, work.tip}, take);
}

Result<> list_changes(const GitData& git, const Strings& commits, const TakeChange& take) {
    if (commits.empty()) return {};
    return diff_trees(git, GitData::About::commit_changes, commits, take);
}

Result<> read_objects(const GitData& git, const Strings& objects, const TakeObject& take) {
    const auto listing = TRY(git.read(GitData::About::object_sizes, objects));
    const auto answers = split(listing, '\n');
    if (answers.size() != objects.size()) return fail("git cat-file did not answer for every object");

    std::vector<std::optional<std::uint64_t>> sizes;
    Strings wanted;
    std::uint64_t total = 0;
    for (std::size_t at = 0; at < objects.size(); ++at) {
        auto size = objects[at].empty() ? std::optional<std::uint64_t>(0) : parse_unsigned(answers[at]);
        if (size && (*size > largest_object || total + *size > most_bytes_read)) size.reset();
        if (size.value_or(0) != 0) wanted.push_back(objects[at]);
        total += size.value_or(0);
        sizes.push_back(size);
    }

    const auto start = std::clock();
    std::size_t next = 0;
    std::string pending;
    const auto feed = [&](std::string_view chunk) {
        pending += chunk;
        std::string_view rest = pending;
        for (; next < sizes.size(); ++next) {
            // Each comes between its type's line and a line end.
            const auto size = sizes[next].value_or(0);
            const auto body = cut(rest, '\n').second;
            if (size != 0 && body.size() <= size) break;
            const bool is_late = size != 0 && std::clock() - start > most_processor_time;
            take(next, sizes[next] && !is_late ? std::optional(body.substr(0, size)) : std::nullopt);
            if (size != 0) rest = body.substr(size + 1);
        }
        pending.erase(0, pending.size() - rest.size());
    };
    TRY(git.stream(GitData::About::objects, wanted, feed));
    feed({});  // git says nothing where no object has content
    if (next != objects.size()) return fail("git cat-file ended early");
    return {};
}

}  // namespace berm::review
