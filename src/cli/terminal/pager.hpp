#pragma once

#include "base/process.hpp"

namespace berm::cli {

// Standard output, through the user's pager where that is a terminal.
class Pager {
public:
    // `search_path` must hold no folder of the project.
    explicit Pager(const std::string& search_path);
    Pager(const Pager&) = delete;
    Pager& operator=(const Pager&) = delete;
    ~Pager();

    void write(std::string_view text);

private:
    void flush();

    std::string buffer_;
    Fd pipe_;
    std::optional<Child> pager_;
};

}  // namespace berm::cli
