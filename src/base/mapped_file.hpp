#pragma once

#include <memory>

#include "base/path.hpp"

namespace berm {

// The bytes of a file that nothing will shorten, without copying them.
class MappedFile {
public:
    static Result<MappedFile> open(const Path& path);
    [[nodiscard]] std::string_view bytes() const { return {start_.get(), size_}; }

private:
    std::shared_ptr<char> start_;
    std::size_t size_ = 0;
};

}  // namespace berm
