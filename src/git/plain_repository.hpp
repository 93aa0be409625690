#pragma once

// Finds a plain repository and its configuration without running git, which saves every command two processes. At the
// least doubt these functions give nothing, and the caller asks git.

#include "boundary/git/git.hpp"

namespace berm {

struct PlainRepository {
    Path top;             // its git directory is `.git` there
    std::string listing;  // as from `git config --list --show-scope -z`
};

std::optional<PlainRepository> find_plain_repository(const Git& git, const Path& directory);

// One configuration file's part of a listing. No includes, escapes, or comments after a value.
std::optional<std::string> list_plain_config(std::string_view text, std::string_view scope);

}  // namespace berm
