#include "remote/owner.hpp"

#include "base/files.hpp"

namespace berm::remote {

std::string owning_laptop(const Path& data) {
    if (const auto root = root_of_caller(); !root.empty()) return root.name();
    const auto laptops = real_path(data / "laptops");
    const auto here = real_path(".");
    if (!laptops || !here || !laptops->contains(*here)) return "";
    return std::string(cut(here->relative_to(*laptops).str(), '/').first);
}

}  // namespace berm::remote
