#pragma once

// Reads a file through mmap, without copying. Nothing may shorten the file meanwhile.

#include <memory>

#include "base/path.hpp"

namespace berm {

class MappedFile {
public:
    static Result<MappedFile> open(const Path& path);
    [[nodiscard]] std::string_view bytes() const { return {start_.get(), size_}; }

private:
    std::shared_ptr<char> start_;
    std::size_t size_ = 0;
};

}  // namespace berm
