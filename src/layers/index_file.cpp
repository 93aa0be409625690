#include "layers/index_file.hpp"

#include <fcntl.h>

#include <future>

#include "base/encoding.hpp"

namespace berm {
namespace {

constexpr std::size_t index_header_size = 12;
constexpr std::size_t mode_offset = 24;
constexpr std::size_t id_offset = 40;
// The same bit says, in an entry's flags, that more flags follow, and in those, that it is not checked out.
constexpr std::uint32_t notable_flag = 0x4000;

Failure damaged_index() {
    return fail("a cached layer's index is damaged. `berm gc --all` drops the layers");
}

// With one to eight NULs.
std::size_t padded_size(const IndexFile::Entry& entry) {
    return (entry.fields.size() + entry.path.size() + 8) / 8 * 8;
}

// The cache lists each folder before those in it. One that is marked as unknown has no id. Empty if it cannot be read.
std::string trees_without(std::string_view trees, const std::set<Path>& changed, std::size_t id_size) {
    std::set<Path> stale{""};
    for (auto path : changed) {
        while (stale.insert(path).second) path = path.parent();
    }
    std::string kept;
    std::vector<std::pair<Path, std::uint64_t>> parents;  // with the number of folders still to come in each
    while (!trees.empty()) {
        const auto [name, after_name] = cut(trees, '\0');
        const auto [counts, rest] = cut(after_name, '\n');
        const auto folders = parse_unsigned(cut(counts, ' ').second);
        const auto known = counts.starts_with('-') ? 0 : id_size;
        if (!folders || rest.size() < known) return {};
        while (!parents.empty() && parents.back().second == 0) parents.pop_back();
        auto path = parents.empty() ? Path() : parents.back().first / name;
        if (!parents.empty()) --parents.back().second;
        if (stale.contains(path)) {
            kept += fmt::format("{}{}-1 {}\n", name, '\0', *folders);
        } else {
            kept += trees.substr(0, trees.size() - rest.size() + known);
        }
        parents.emplace_back(std::move(path), *folders);
        trees = rest.substr(known);
    }
    return kept;
}

}  // namespace

void IndexBytes::borrow(std::string_view bytes) {
    if (pieces_.empty() || pieces_.back().end() != bytes.begin()) return pieces_.push_back(bytes);
    pieces_.back() = {pieces_.back().data(), pieces_.back().size() + bytes.size()};
}

std::string IndexBytes::str() const {
    std::string whole;
    for (const auto piece : pieces_) whole += piece;
    return whole + git_hash_of(pieces_, id_size_);
}

Result<> IndexBytes::write_to(const Path& file) const {
    const auto opened = TRY(open_file(file, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW));
    // Either policy will do, so a process that may start no thread does the work later itself.
    auto hash = std::async([this] { return git_hash_of(pieces_, id_size_); });
    for (const auto piece : pieces_) {
        if (!write_all(opened.get(), piece)) return system_failure("write", file.str());
    }
    return write_all(opened.get(), hash.get()) ? Result<>{} : system_failure("write", file.str());
}

Result<IndexFile> IndexFile::open(const Path& file, std::size_t id_size) {
    auto mapped = TRY(MappedFile::open(file));
    auto index = TRY(parse(mapped.bytes(), id_size));
    index.file_ = std::move(mapped);
    return index;
}

Result<IndexFile> IndexFile::parse(std::string_view bytes, std::size_t id_size) {
    if (bytes.size() < index_header_size + id_size || !bytes.starts_with("DIRC")) return damaged_index();
    const auto index_version = from_big_endian(bytes.substr(4, 4));
    const auto count = from_big_endian(bytes.substr(8, 4));
    auto rest = bytes.substr(index_header_size, bytes.size() - index_header_size - id_size);
    if (index_version < 2 || index_version > 4 || count > rest.size() / id_offset) return damaged_index();

    IndexFile index;
    index.id_size_ = id_size;
    index.spelled_out_ = std::make_shared<std::deque<std::string>>();
    index.entries_.reserve(count);
    while (index.entries_.size() < count) index.entries_.push_back(TRY(index.take_entry(rest, index_version)));
    while (!rest.empty()) {
        const std::size_t size = rest.size() < 8 ? 0 : from_big_endian(rest.substr(4, 4));
        // An extension in lower case changes what the entries mean.
        if (rest.size() < 8 + size || rest.front() < 'A' || rest.front() > 'Z') return damaged_index();
        if (rest.starts_with("TREE")) index.trees_ = rest.substr(8, size);
        rest.remove_prefix(8 + size);
    }
    return index;
}

Result<IndexFile::Entry> IndexFile::take_entry(std::string_view& rest, std::uint32_t index_version) {
    auto size = id_offset + id_size_ + 2;
    if (rest.size() >= size && (from_big_endian(rest.substr(size - 2, 2)) & notable_flag) != 0) size += 2;
    if (rest.size() <= size) return damaged_index();
    Entry entry{rest.substr(0, size)};
    const auto previous = entries_.empty() ? std::string_view() : entries_.back().path;
    std::size_t dropped = 0;
    for (bool goes_on = index_version == 4; goes_on; ++size) {
        if (size == rest.size() || dropped > previous.size()) return damaged_index();
        const auto byte = static_cast<std::uint8_t>(rest[size]);
        goes_on = byte >= 128;
        dropped = (dropped * 128) + (byte % 128) + (goes_on ? 1 : 0);
    }
    const auto end = rest.find('\0', size);
    if (end == std::string_view::npos || dropped > previous.size()) return damaged_index();
    entry.path = rest.substr(size, end - size);
    const auto whole = index_version == 4 ? end + 1 : padded_size(entry);
    if (index_version == 4)
        entry.path = spelled_out_->emplace_back(previous.substr(0, previous.size() - dropped)).append(entry.path);
    if (whole > rest.size() || entry.path <= previous) return damaged_index();
    rest.remove_prefix(whole);
    return entry;
}

const IndexFile::Entry* IndexFile::find(std::string_view path) const {
    const auto found = std::ranges::lower_bound(entries_, path, {}, &Entry::path);
    return found != entries_.end() && found->path == path ? &*found : nullptr;
}

IndexFile::Entries IndexFile::named(std::string_view name) const {
    Entries found;
    for (const auto& entry : entries_) {
        const auto path = entry.path;
        if (path.ends_with(name) && (path.size() == name.size() || path[path.size() - name.size() - 1] == '/'))
            found.push_back(entry);
    }
    return found;
}

bool IndexFile::is_submodule(const Entry& entry) {
    return from_big_endian(entry.fields.substr(mode_offset, 4)) == 0160000;
}

std::string IndexFile::object_of(const Entry& entry) const {
    return to_hex(entry.fields.substr(id_offset, id_size_));
}

std::string IndexFile::with_only(Entries chosen) const {
    std::ranges::sort(chosen, {}, &Entry::path);
    chosen.erase(std::ranges::unique(chosen, {}, &Entry::path).begin(), chosen.end());
    return bytes_of({chosen}, {}).str();
}

IndexBytes IndexFile::patched(const std::set<Path>& paths, const IndexFile& patch) const {
    std::vector<std::span<const Entry>> runs;
    auto next = entries_.begin();
    for (const auto& path : paths) {
        const auto place = std::ranges::lower_bound(entries_, std::string_view(path.str()), {}, &Entry::path);
        runs.emplace_back(next, place);
        next = place != entries_.end() && place->path == path.str() ? place + 1 : place;
        if (const auto* entry = patch.find(path.str())) runs.emplace_back(entry, 1);
    }
    runs.emplace_back(next, entries_.end());
    return bytes_of(runs, trees_without(trees_, paths, id_size_));
}

IndexBytes IndexFile::updated_from(const std::vector<IndexFile>& parts) const {
    auto updated = entries_;
    for (const auto& part : parts) {
        for (const auto& entry : part.entries_) {
            if (const auto* old = find(entry.path)) updated[static_cast<std::size_t>(old - entries_.data())] = entry;
        }
    }
    return bytes_of({updated}, trees_);
}

IndexBytes IndexFile::bytes_of(const std::vector<std::span<const Entry>>& runs, std::string_view trees) const {
    IndexBytes bytes;
    std::size_t count = 0;
    bool has_more_flags = false;
    for (const auto run : runs) {
        count += run.size();
        // Version 4 has its entries in another form.
        std::string spelled_out;
        for (const auto& entry : run) {
            has_more_flags = has_more_flags || entry.fields.size() > id_offset + id_size_ + 2;
            if (entry.fields.end() == entry.path.begin()) {
                if (!spelled_out.empty()) bytes.add(std::exchange(spelled_out, {}));
                bytes.borrow({entry.fields.begin(), entry.fields.begin() + padded_size(entry)});
                continue;
            }
            const auto end = spelled_out.size() + padded_size(entry);
            spelled_out.append(entry.fields).append(entry.path).resize(end);
        }
        bytes.add(std::move(spelled_out));
    }
    const auto header = "DIRC" + four_bytes_of(has_more_flags ? 3 : 2) + four_bytes_of(count);
    bytes.pieces_.insert(bytes.pieces_.begin(), bytes.keep(header));
    if (!trees.empty()) bytes.add(("TREE" + four_bytes_of(trees.size())).append(trees));
    bytes.id_size_ = id_size_;
    return bytes;
}

}  // namespace berm
