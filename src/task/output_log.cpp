#include "task/output_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.hpp"

namespace berm {
namespace {

constexpr std::size_t largest_file = std::size_t{4} << 20U;
constexpr std::size_t recent_bytes = 32768;

}  // namespace

void OutputLog::append(std::string_view bytes) {
    if (size_ >= largest_file) {
        open_.close();
        unlink(older(file_).c_str());  // renaming over a file would make ext4 write it out first
        best_effort(rename(file_.c_str(), older(file_).c_str()));
    }
    if (!open_) {
        open_ = open_file(file_, O_RDWR | O_CREAT | O_APPEND).value_or(Fd());
        size_ = status_of(open_, "").value_or(FileStatus{}).st_size;
    }
    size_ += bytes.size();
    best_effort(write_all(open_.get(), bytes));
}

std::string OutputLog::recent() const {
    std::string bytes(std::min(size_, recent_bytes), '\0');
    bytes.resize(
        std::max<ssize_t>(pread(open_.get(), bytes.data(), bytes.size(), static_cast<off_t>(size_ - bytes.size())), 0));
    return bytes;
}

}  // namespace berm
