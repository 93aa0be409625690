#include "remote/own_name.hpp"

#include <unistd.h>

#include "base/encoding.hpp"
#include "base/files.hpp"

namespace berm::remote {

Result<std::string> own_name(const Path& file, std::size_t bytes) {
    if (!exists(file)) {
        const auto name = random_hex(bytes);
        const auto draft = file.parent() / name;
        TRY(replace_file(draft, name, Durability::on_disk));
        best_effort(link(draft.c_str(), file.c_str()));  // another berm may have been quicker
        unlink(draft.c_str());
    }
    return std::string(trim(TRY(read_file(file))));
}

}  // namespace berm::remote
