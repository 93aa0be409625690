#pragma once

#include "boundary/git/git.hpp"

// Two runs of git would begin every command. In the plainest case berm knows what they would say, and at the least
// doubt these give nothing, so that git is asked.
namespace berm {

struct PlainRepository {
    Path top;             // its git directory is `.git` there
    std::string listing;  // as from `git config --list --show-scope -z`
};

std::optional<PlainRepository> find_plain_repository(const Git& git, const Path& directory);

// One configuration file's part of a listing. No includes, escapes, or comments after a value.
std::optional<std::string> list_plain_config(std::string_view text, std::string_view scope);

}  // namespace berm
