#include "helpers/review/scan/contents.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <boost/locale/utf.hpp>
#include <cerrno>
#include <system_error>

namespace berm::review::scan {

// NUL bytes count neither way: UTF-16 is full of them, and one must not hide a text.
bool looks_binary(std::string_view bytes) {
    std::size_t odd = 0;
    std::size_t all = 0;
    for (auto rest = bytes.substr(0, 8192); !rest.empty();) {
        const auto length = utf8_length(rest);
        const auto byte = static_cast<unsigned char>(rest.front());
        if (length == 0 || (byte > 0 && byte < '\t') || (byte > '\r' && byte < ' ' && byte != '\033')) ++odd;
        if (byte != 0) ++all;
        rest.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return all == 0 || odd * 20 > all;
}

std::string from_utf16(std::string_view bytes) {
    const std::size_t high = bytes.starts_with('\xfe') ? 0 : 1;
    const auto unit = [&](std::size_t at) -> char32_t {
        if (at + 1 >= bytes.size()) return 0;
        return (static_cast<unsigned char>(bytes[at + high]) * 256U) + static_cast<unsigned char>(bytes[at + 1 - high]);
    };
    std::string text;
    for (std::size_t at = 2; at < bytes.size(); at += 2) {
        auto code = unit(at);
        if (code >> 10U == 0x36 && unit(at + 2) >> 10U == 0x37) {
            at += 2;
            code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
        }
        if (code >> 11U == 0x1b) code = U'\xfffd';
        if (code != 0) boost::locale::utf::utf_traits<char>::encode(code, std::back_inserter(text));
    }
    return text;
}

std::string why_unread(const Error& error) {
    if (error.code == ELOOP) return "a link, which was not followed";
    return "it cannot be read: " + (error.code > 0 ? std::generic_category().message(error.code) : error.message);
}

Result<Contents> Reader::read(const Path& path, Expect expect) {
    // The file may have become a FIFO since it was listed, so the open must not wait.
    const auto file = TRY(open_beneath(top_, path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
    FileStatus status{};
    TRY(check(fstat(file.get(), &status), "examine", path.str()));
    if (!S_ISREG(status.st_mode)) return fail("it is not a plain file");
    const auto wanted = std::min<std::size_t>(status.st_size, most_bytes);
    if (bytes_.size() < wanted) bytes_.resize(wanted);
    std::size_t filled = 0;
    while (filled < wanted) {
        const auto count = ::read(file.get(), &bytes_[filled], wanted - filled);
        if (count < 0 && errno == EINTR) continue;
        TRY(check(count, "read", path.str()));
        if (count == 0) break;
        filled += count;
    }

    const std::string_view bytes(bytes_.data(), filled);
    Contents contents{.text = bytes, .is_cut = std::cmp_greater(status.st_size, most_bytes)};
    if (bytes.starts_with("\xef\xbb\xbf")) contents.text.remove_prefix(3);
    if (!contains(bytes, '\0')) return contents;
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
        decoded_ = from_utf16(bytes);
        contents.undecoded = bytes;
    } else if (expect == Expect::anything && looks_binary(bytes)) {
        contents.is_binary = true;
        return contents;
    } else {
        decoded_ = contents.text;
        std::erase(decoded_, '\0');
    }
    contents.text = decoded_;
    return contents;
}

}  // namespace berm::review::scan
