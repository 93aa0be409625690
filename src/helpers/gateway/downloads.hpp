#pragma once

// The filter of a download-only host: GET and HEAD without a body, git fetch, LFS download, and a preset's own POSTs.

#include "helpers/gateway/http.hpp"

namespace berm::gateway {

Result<Screening> screen_download(Request& request, const Strings& reading_posts);

// '*' stands for one name of the path, and a leading '**' for any number.
bool matches_route(std::string_view pattern, std::string_view path);
Result<> check_git_fetch(std::string_view body);
Result<std::string> rebuild_lfs_download(const std::string& body);

}  // namespace berm::gateway
