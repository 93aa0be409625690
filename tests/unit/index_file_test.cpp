#include "layers/index_file.hpp"

#include <algorithm>
#include <map>

#include "base/encoding.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

constexpr std::size_t sha1_size = 20;
// Each path with the byte that fills its object's id.
using Indexed = std::map<std::string, char>;

std::string index_bytes_of(const Indexed& files, std::uint32_t version, const std::string& extensions = "") {
    auto bytes = "DIRC" + four_bytes_of(version) + four_bytes_of(files.size());
    std::string previous;
    for (const auto& [path, id] : files) {
        auto entry = std::string(24, '\0') + four_bytes_of(0100644) + std::string(12, '\0') +
                     std::string(sha1_size, id) + four_bytes_of(path.size()).substr(2);
        if (version == 4) {
            const auto shared = std::ranges::mismatch(previous, path).in1 - previous.begin();
            entry += static_cast<char>(previous.size() - shared) + path.substr(shared) + '\0';
        } else {
            entry += path;
            entry.resize((entry.size() + 8) / 8 * 8);
        }
        bytes += entry;
        previous = path;
    }
    return bytes + extensions + std::string(sha1_size, '\0');
}

Indexed files_in_index(const std::string& bytes) {
    const auto index = IndexFile::parse(bytes, sha1_size);
    RC_ASSERT(error_of(index) == "(no error)");
    Indexed files;
    for (const auto& entry : index->entries()) files.emplace(entry.path, entry.fields.at(40));
    RC_ASSERT(files.size() == index->entries().size());
    return files;
}

// Names that sort on either side of a slash.
rc::Gen<std::string> any_indexed_path() {
    return rc::gen::map(rc::gen::resize(5, text_from({"a", "/a", ".", "-", "0", "\xff"})),
                        [](const std::string& rest) { return "a" + rest; });
}

Indexed any_indexed_files() {
    return *rc::gen::resize(30, rc::gen::container<Indexed>(any_indexed_path(), rc::gen::arbitrary<char>()));
}

TEST(IndexFile, ReadsEveryVersion) {
    for_all([] {
        const auto files = any_indexed_files();
        RC_ASSERT(files_in_index(index_bytes_of(files, *rc::gen::inRange(2U, 5U))) == files);
    });
}

TEST(IndexFile, FindsAnEntryByItsPath) {
    for_all([] {
        const auto files = any_indexed_files();
        const auto path = *any_indexed_path();
        const auto bytes = index_bytes_of(files, 2);
        const auto index = IndexFile::parse(bytes, sha1_size);
        RC_ASSERT((index->find(path) != nullptr) == files.contains(path));
    });
}

TEST(IndexFile, APatchChangesJustItsPaths) {
    for_all([] {
        auto files = any_indexed_files();
        const auto patch = any_indexed_files();
        const auto before_bytes = index_bytes_of(files, 4);
        const auto patch_bytes = index_bytes_of(patch, 2);
        std::set<Path> paths;
        for (const auto& path : *rc::gen::resize(30, rc::gen::container<std::set<std::string>>(any_indexed_path()))) {
            paths.insert(path);
            files.erase(path);
            if (patch.contains(path)) files[path] = patch.at(path);
        }
        const auto patched =
            IndexFile::parse(before_bytes, sha1_size)->patched(paths, *IndexFile::parse(patch_bytes, sha1_size)).str();
        RC_ASSERT(files_in_index(patched) == files);
    });
}

TEST(IndexFile, AnUpdateTakesEachEntryFromTheLastPartAndAddsNone) {
    for_all([] {
        auto files = any_indexed_files();
        const auto whole_bytes = index_bytes_of(files, 2);
        Strings bytes;
        for (const std::uint32_t version : {2, 4}) {
            const auto part = any_indexed_files();
            bytes.push_back(index_bytes_of(part, version));
            for (const auto& [path, entry] : part) {
                if (files.contains(path)) files[path] = entry;
            }
        }
        const std::vector parts{*IndexFile::parse(bytes[0], sha1_size), *IndexFile::parse(bytes[1], sha1_size)};
        RC_ASSERT(files_in_index(IndexFile::parse(whole_bytes, sha1_size)->updated_from(parts).str()) == files);
    });
}

TEST(IndexFile, DamageIsRefusedOrReadInOrder) {
    for_all([] {
        auto bytes = index_bytes_of(any_indexed_files(), *rc::gen::inRange(2U, 5U));
        bytes.at(*rc::gen::inRange<std::size_t>(0, bytes.size())) = *rc::gen::arbitrary<char>();
        if (*rc::gen::arbitrary<bool>()) bytes.resize(*rc::gen::inRange<std::size_t>(0, bytes.size()));
        const auto index = IndexFile::parse(bytes, sha1_size);
        if (index) RC_ASSERT(std::ranges::is_sorted(index->entries(), {}, &IndexFile::Entry::path));
    });
}

TEST(IndexFile, RefusesAnExtensionThatChangesWhatEntriesMean) {
    const auto with = [](const std::string& name) { return index_bytes_of({{"a", 1}}, 2, name + four_bytes_of(0)); };
    EXPECT_TRUE(IndexFile::parse(with("UNTR"), sha1_size));
    EXPECT_EQ(error_of(IndexFile::parse(with("link"), sha1_size)),
              "a cached layer's index is damaged. `berm gc --all` drops the layers");
}

}  // namespace
}  // namespace berm::testing
