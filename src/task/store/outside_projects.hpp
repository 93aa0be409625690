#pragma once

// Projects that are not a checkout of the user's: a clone of a URL, or a folder without git. berm keeps the clone, or
// the folder's git directory, in its own data.

#include "base/host.hpp"
#include "git/repository.hpp"

namespace berm {

Path clone_of(const Host& host, std::string_view url);
bool is_clone(const Host& host, const Repository& repository);
// Clones the URL, or brings the clone up to date if nothing was changed there.
Result<> fetch_clone(const Host& host, const std::string& url);

// Does nothing for a folder that is in a git repository.
Result<> adopt_plain_folder(const Host& host, const Path& folder);
std::optional<std::string> notice_of_work_before_git(const Host& host, const Repository& repository);
// The adopted folder around a directory, if any.
std::optional<Result<Repository>> plain_folder_around(const Host& host, const Path& directory);

}  // namespace berm
