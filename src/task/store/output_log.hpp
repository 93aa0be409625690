#pragma once

// The latest output of a task's command, in two files that take turns, so that a runaway log cannot fill the disk.

#include "base/fd.hpp"
#include "base/path.hpp"

namespace berm {

class OutputLog {
public:
    explicit OutputLog(Path file) : file_(std::move(file)) {}
    static Path older(const Path& file) { return file.str() + ".older"; }

    void append(std::string_view bytes);
    // Enough to show someone who attaches what is going on.
    [[nodiscard]] std::string recent() const;

private:
    Path file_;
    Fd open_;
    std::size_t size_ = 0;
    std::size_t appended_ = 0;  // the rest is from earlier sandboxes
};

// An inert line of a command's output, without the colours and carriage returns that would only be noise spelled out.
std::string as_plain_text(std::string_view line);

}  // namespace berm
