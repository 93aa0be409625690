#pragma once

// Screens an archive on its way into a container. The engine unpacks it with its own rights, and would make devices.

#include <functional>
#include <memory>

#include "base/result.hpp"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace berm::docker {

// Only files, folders and links pass, in a form of tar that leaves no doubt where the next entry begins.
class UploadScreen {
public:
    using Take = std::function<Result<>(std::string_view)>;

    explicit UploadScreen(Take take);
    ~UploadScreen();

    // The archive may be gzipped. What passes on is plain tar.
    Result<> feed(std::string_view bytes);

private:
    Result<> feed_plain(std::string_view bytes);
    Result<> take_header();

    static constexpr std::size_t block = 512;

    Take take_;
    std::unique_ptr<z_stream_s> inflater_;
    bool has_begun_ = false;
    bool has_passed_header_ = false;
    std::string held_;  // a header, or the attributes after one
    std::size_t wanted_ = block;
    bool holds_attributes_ = false;
    std::uint64_t content_left_ = 0;
};

}  // namespace berm::docker
