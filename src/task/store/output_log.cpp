#include "task/store/output_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.hpp"

namespace berm {

void OutputLog::append(std::string_view bytes) {
    constexpr std::size_t largest_file = std::size_t{4} << 20U;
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
    appended_ += bytes.size();
    best_effort(write_all(open_.get(), bytes));
}

std::string OutputLog::recent() const {
    constexpr std::size_t recent_bytes = 32768;
    std::string bytes(std::min({size_, appended_, recent_bytes}), '\0');
    bytes.resize(
        std::max<ssize_t>(pread(open_.get(), bytes.data(), bytes.size(), static_cast<off_t>(size_ - bytes.size())), 0));
    return bytes;
}

std::string as_plain_text(std::string_view line) {
    std::string text;
    while (line.ends_with('\r')) line.remove_suffix(1);
    for (auto start = line.find("\033["); start != std::string_view::npos; start = line.find("\033[")) {
        text += line.substr(0, start);
        line.remove_prefix(std::min(line.find_first_not_of("0123456789;:?", start + 2), line.size() - 1) + 1);
    }
    return inert(text.append(line));
}

}  // namespace berm
