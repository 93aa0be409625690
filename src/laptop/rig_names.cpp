#include "laptop/rig_names.hpp"

#include "base/digest.hpp"
#include "base/files.hpp"

namespace berm::laptop {
namespace {

// Each file has a digest of the rig's identity, a space, and the rig's first name.
Path file_of_name(const Host& host, const std::string& rig) {
    return host.data / "rigs/names" / digest_of({lower_case(rig)});
}

}  // namespace

bool is_known_name(const Host& host, const std::string& rig) {
    return exists(file_of_name(host, rig));
}

std::string first_name_of(const Host& host, const std::string& rig) {
    const auto text = contents_of(file_of_name(host, rig));
    return text.empty() ? lower_case(rig) : std::string(cut(text, ' ').second);
}

Result<> note_name(const Host& host, const std::string& rig, const std::string& identity) {
    const auto file = file_of_name(host, rig);
    const auto start = digest_of({identity}) + " ";
    if (contents_of(file).starts_with(start)) return {};
    auto text = start + first_name_of(host, rig);
    for (const auto& name : names_in(file.parent())) {
        if (auto other = contents_of(file.parent() / name); other.starts_with(start)) text = std::move(other);
    }
    TRY(make_folders(file.parent(), 0700));
    return replace_file(file, text, Durability::on_disk);
}

}  // namespace berm::laptop
