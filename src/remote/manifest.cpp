#include "remote/manifest.hpp"

#include <set>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/git_text.hpp"

namespace berm::remote {

using namespace protocol;

Manifest::Manifest(const Facts& facts) {
    apply(facts.all);
}

Manifest Manifest::load(const Path& file) {
    FrameReader reader;
    reader.feed(contents_of(file));
    const auto stored = reader.next<StoredFacts>().value_or(std::nullopt);
    return stored ? Manifest(std::get<Facts>(*stored)) : Manifest();
}

Result<> Manifest::save(const Path& file) const {
    std::string frame;
    encode(StoredFacts(facts()), frame);
    return replace_file(file, frame, Durability::cached);
}

Facts Manifest::facts() const {
    return {changes_since({})};
}

std::string Manifest::digest() const {
    Strings all;
    for (const auto& [name, value] : values_) append(all, {name, value});
    return digest_of(all);
}

std::string Manifest::get(std::string_view name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? found->second : "";
}

void Manifest::set(std::string name, std::string value) {
    if (value.empty()) {
        values_.erase(name);
    } else {
        values_.insert_or_assign(std::move(name), std::move(value));
    }
}

std::map<std::string, std::string> Manifest::beneath(std::string_view prefix) const {
    std::map<std::string, std::string> found;
    for (auto at = values_.lower_bound(prefix); at != values_.end() && at->first.starts_with(prefix); ++at)
        found.emplace(at->first.substr(prefix.size()), at->second);
    return found;
}

Strings Manifest::objects() const {
    std::set<std::string> ids;
    for (const auto& [name, value] : beneath("refs/")) {
        if (is_object_id(value)) ids.insert(value);
    }
    return {ids.begin(), ids.end()};
}

std::vector<Fact> Manifest::changes_since(const Manifest& older) const {
    std::vector<Fact> changes;
    for (const auto& [name, value] : values_) {
        if (older.get(name) != value) changes.push_back({name, value});
    }
    for (const auto& [name, value] : older.values_) {
        if (!values_.contains(name)) changes.push_back({name, ""});
    }
    return changes;
}

void Manifest::apply(const std::vector<Fact>& changes) {
    for (const auto& [name, value] : changes) set(name, value);
}

CheckoutNames::CheckoutNames(const RepositoryPlace& place)
    : key_(place.git_directory == place.common_directory ? "main" : digest_of({place.git_directory.name()})) {}

std::string CheckoutNames::commit(std::string_view which) const {
    return fmt::format("refs/berm-laptop/{}/{}", key_, which);
}

std::string CheckoutNames::value(std::string_view which) const {
    return fmt::format("checkout/{}/{}", key_, which);
}

}  // namespace berm::remote
