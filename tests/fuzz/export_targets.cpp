#include <fcntl.h>

#include "base/files.hpp"
#include "boundary/import/collector_link.hpp"
#include "fixtures.hpp"
#include "helpers/quarantine/object_budget.hpp"
#include "helpers/quarantine/tree_sizes.hpp"
#include "target.hpp"
#include "tiers/kubernetes/pod_status.hpp"
#include "transfer/manifest.hpp"
#include "transfer/unpacker.hpp"

namespace berm::fuzz {
namespace {

using protocol::Content;
using protocol::Done;
using protocol::Entries;
using protocol::EntryKind;

// A message a line, since a mutation seldom mends the lengths of a frame: "=BYTES" is content, ".OUTCOME" ends an
// answer, and "KIND SIZE NAME" is an entry.
std::string export_of(std::string_view script, const TestFolder& place) {
    std::vector<protocol::FromCollector> messages;
    for (const auto line : split(script, '\n')) {
        const auto [kind, rest] = cut(line, ' ');
        const auto [size, name] = cut(rest, ' ');
        if (line.starts_with('=')) {
            messages.emplace_back(Content{place.tamed_link(line.substr(1))});
        } else if (line.starts_with('.')) {
            messages.emplace_back(Done{static_cast<protocol::Outcome>(parse_unsigned(line.substr(1)).value_or(0))});
        } else {
            messages.emplace_back(Entries{{{std::string(name), static_cast<EntryKind>(parse_unsigned(kind).value_or(0)),
                                            parse_unsigned(size).value_or(0)}}});
        }
    }
    return frames_of(messages);
}

bool check_layer(std::string_view input) {
    constexpr ImportLimits limits{.entries = 12, .one_file = {20}, .all_files = {30}};
    const TestFolder place;
    Peer exporter(export_of(input, place));
    protocol::ExportLink link(std::move(exporter.near));
    LayerReader reader(link, limits);
    const auto top = reader.list({"top"});
    if (!top || !top->front()) return false;
    auto files = *top->front();
    append(files, reader.list_files("top/deep", 3).value_or(std::vector<LayerFile>{}));
    require(files.size() <= limits.entries, "entries stay within their limit");
    for (const auto& file : files)
        require(transfer::is_plain_path(file.path.str()) && Path("top").contains(file.path),
                "a name stays in its folder");
    if (files.empty()) return false;
    const auto missed = reader.fetch(files, "top", place.inside());
    place.require_no_escape();
    std::uint64_t stored = 0;
    walk_tree(open_file(place.inside(), O_RDONLY).value(), [&](const std::string& /*name*/, const FileStatus& status) {
        if (!S_ISREG(status.st_mode)) return;
        stored += status.st_size;
        require(std::cmp_less_equal(status.st_size, limits.one_file.count), "a file stays within its limit");
    });
    require(stored <= limits.all_files.count, "all files stay within their limit");
    return missed.has_value();
}

// "KIND PATH" a line.
bool check_path_notes(std::string_view input) {
    protocol::PathNotes sent;
    for (const auto line : split(input, '\n')) {
        const auto [kind, path] = cut(line, ' ');
        sent.notes.push_back({static_cast<protocol::LeftOut>(parse_unsigned(kind).value_or(0)), std::string(path)});
    }
    Peer collector(frames_of<protocol::FromCollector>({sent, protocol::FilesCommitted{}}));
    protocol::ExportLink link(std::move(collector.near));
    std::vector<protocol::PathNote> notes;
    if (!CollectorLink(link, {}).commit_files({}, notes)) return false;
    for (const auto& note : notes) {
        const auto place = (Path("/top") / note.path).normal();
        require(note.why == protocol::LeftOut::unread ||
                    (Path("/top").contains(place) && !Path("/top/.git").contains(place) && place != "/top"),
                "a path stays among the repository's files");
    }
    return true;
}

constexpr std::size_t sha1_size = 20;
constexpr ImportLimits small_objects{.objects = 8, .one_object = {1000}, .inflated_objects = {2000}};

// Each part is an object: its header, a blank, and what the harness compresses, since no mutation gets past a checksum.
std::string pack_of(std::string_view input) {
    using namespace std::string_literals;
    const auto objects = split(input, part_separator);
    auto pack = "PACK\0\0\0\2\0\0\0"s + static_cast<char>(objects.size());
    for (const auto object : objects) {
        const auto [header, content] = cut(object, ' ');
        pack.append(header).append(compressed(content, Wrapper::zlib));
    }
    return pack.append(sha1_size, 's');
}

bool takes_pack(std::string_view pack) {
    ObjectBudget budget(small_objects);
    if (!budget.add_pack(pack, sha1_size)) return false;
    require(budget.objects() <= small_objects.objects && budget.inflated() <= small_objects.inflated_objects,
            "a pack stays within the budget");
    require(!ObjectBudget(small_objects).add_pack(pack.substr(0, pack.size() - 1), sha1_size),
            "a pack that is cut short is refused");
    return true;
}

bool takes_tree(std::string_view body) {
    TreeSizes sizes(1);
    if (!sizes.add("top", body)) return false;
    require(sizes.paths_in("top") * 2 <= body.size(), "a path takes up bytes");
    return sizes.paths_in("top") > 0;
}

bool check_git_objects(std::string_view input) {
    return std::ranges::max({takes_pack(input), takes_pack(pack_of(input)), takes_tree(input)});
}

// "KIND PATH BYTES" a line, or "=BYTES" for more of a file.
bool check_pod_tree(std::string_view input) {
    const TestFolder place;
    const auto top = open_file(place.inside(), O_RDONLY | O_DIRECTORY).value();
    transfer::Unpacker unpacker(top, "tree");
    bool is_taken = false;
    for (const auto line : split(input, '\n')) {
        const auto [kind, rest] = cut(line, ' ');
        const auto [path, bytes] = cut(rest, ' ');
        // Were a path not checked, it could still climb no further than the test folder.
        if (std::ranges::count(path, '.') > 4) break;
        const protocol::Put put{std::string(path), static_cast<protocol::Put::Kind>(parse_unsigned(kind).value_or(0)),
                                07777, 0, place.tamed_link(bytes)};
        is_taken = (line.starts_with('=') ? unpacker.take(Content{std::string(line)}) : unpacker.take(put)).has_value();
        if (!is_taken) break;
    }
    place.require_no_escape();
    walk_tree(top, [](const std::string& /*name*/, const FileStatus& status) {
        require((status.st_mode & (S_ISUID | S_ISVTX)) == 0, "no special mode is set");
    });
    return is_taken;
}

bool check_pod_manifest(std::string_view input) {
    const auto manifest = transfer::Manifest::parse(input);
    if (!manifest) return false;
    const auto written = manifest->str();
    require(written.size() <= input.size() + 1, "a list does not grow");
    require(transfer::Manifest::parse(written).value().str() == written, "a list means the same once written anew");
    return !written.empty();
}

bool check_pod_status(std::string_view input) {
    const auto status = kubernetes::PodStatus::parse(input);
    require(!status.is_hopeless || !status.reason.empty(), "berm gives up on a pod only with a reason");
    return status.is_over || status.is_hopeless;
}

}  // namespace

Targets export_targets() {
    using namespace std::string_literals;
    const std::string id(40, 'a');
    return {
        {"layer",
         check_layer,
         {"1 4 a\n3 1 link\n2 9 b\n.0\n4 0 d\n.0\n1 2 c\n.0\n=te\n=xt\n.0\n=/\n.0\n=script\n.0\n.1"}},
        {"path-notes", check_path_notes, {"0 build/out\n2 a.bin\n7 ../cut\n8 src/.berm-move-8"}},
        // As a header, "3" is a blob of three bytes, and "r" a difference of two from the object with that id.
        {"git-objects",
         check_git_objects,
         {of_parts({"3 abc", "\xb1\1 seventeen letters", "\x64\x0c \3\5\x90\3", "r" + id.substr(20) + " \1\2"}),
          pack_of("3 abc"), "100644 f\0a40000 d\0b"s}},
        {"pod-tree", check_pod_tree, {"2 d\n0 d/f text\n=more\n1 l /\n1 m d\n3 d\n0 l over\n4 m\n5 d/w"}},
        {"pod-manifest", check_pod_manifest, {"1110 16877 changes\0000101 12 changes/a b\0"s}},
        {"pod-status",
         check_pod_status,
         {R"({"type":"DELETED","object":{"metadata":{"deletionTimestamp":"2020-01-02T03:04:05Z"}}})",
          R"({"status":{"phase":"Failed","conditions":[{"type":"PodScheduled","status":"False"}],)"
          R"("containerStatuses":[{"name":"a","state":{"terminated":{"exitCode":1,"reason":"r","message":"m"}}}]}})"}},
    };
}

}  // namespace berm::fuzz
