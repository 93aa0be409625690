#include "base/path.hpp"

#include "base/text.hpp"

namespace berm {

Path::Path(std::string text) : text_(std::move(text)) {
    while (text_.size() > 1 && text_.back() == '/') text_.pop_back();
}

Path Path::parent() const {
    const auto slash = text_.rfind('/');
    if (slash == std::string::npos) return {};
    return text_.substr(0, slash == 0 ? 1 : slash);
}

std::string Path::name() const {
    return text_.substr(text_.rfind('/') + 1);
}

bool Path::contains(const Path& other) const {
    if (empty()) return !other.is_absolute();
    if (!other.text_.starts_with(text_)) return false;
    return text_ == "/" || other.text_.size() == text_.size() || other.text_[text_.size()] == '/';
}

Path Path::relative_to(const Path& ancestor) const {
    auto rest = std::string_view(text_).substr(ancestor.text_.size());
    if (rest.starts_with('/')) rest.remove_prefix(1);
    return rest;
}

Path Path::normal() const {
    Strings kept;
    for (const auto part : split(text_, '/')) {
        if (part == ".." && !kept.empty() && kept.back() != "..") {
            kept.pop_back();
        } else if (part != "." && (part != ".." || !is_absolute())) {
            kept.emplace_back(part);
        }
    }
    return (is_absolute() ? "/" : "") + join(kept, "/");
}

Path Path::operator/(const Path& child) const {
    if (empty()) return child;
    if (child.empty()) return *this;
    return (text_ == "/" ? "" : text_) + (child.is_absolute() ? "" : "/") + child.text_;
}

}  // namespace berm
