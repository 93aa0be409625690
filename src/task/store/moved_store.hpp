#pragma once

#include "git/repository.hpp"
#include "task/store/store.hpp"

namespace berm {

// The store of a repository. If it has none at its path but was moved or renamed, its old store is claimed for it.
Result<Store> find_store(const Path& data, const Repository& repository);

}  // namespace berm
