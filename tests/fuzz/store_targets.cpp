// What berm or git wrote, and a crash or a full disk may have damaged.

#include <fcntl.h>

#include "base/encoding.hpp"
#include "fixtures.hpp"
#include "git/checkout.hpp"
#include "layers/index_file.hpp"
#include "protocol/login_file.hpp"
#include "target.hpp"
#include "task/store/events.hpp"
#include "task/store/output_log.hpp"
#include "task/store/record.hpp"
#include "transfer/unpacker.hpp"

namespace berm::fuzz {
namespace {

constexpr std::size_t short_id = 20;
constexpr std::size_t long_id = 32;

void require_same_entries(std::string_view written, const IndexFile::Entries& expected, std::size_t id_size) {
    const auto is_same = [](const auto& one, const auto& other) {
        return one.path == other.path && one.fields == other.fields;
    };
    const auto again = IndexFile::parse(written, id_size);
    require(again && std::ranges::equal(again->entries(), expected, is_same), "an index is written as was asked");
}

bool takes_index(std::string_view bytes, std::size_t id_size) {
    const auto index = IndexFile::parse(bytes, id_size);
    if (!index || index->entries().empty()) return false;
    const auto& entries = index->entries();
    for (const auto& entry : entries) {
        require(index->find(entry.path) == &entry && index->object_of(entry).size() == 2 * id_size,
                "each entry is found, and has an object");
    }
    require_same_entries(index->with_only({entries.rbegin(), entries.rend()}), entries, id_size);
    // berm asks only about paths that git would take.
    if (!transfer::is_plain_path(entries.front().path) || !transfer::is_plain_path(entries.back().path)) return true;
    const Path last = entries.back().path;
    require(!index->named(last.name()).empty(), "an entry is found by its name");
    require_same_entries(index->patched({entries.front().path, last}, *index).str(), entries, id_size);
    const auto empty = index->with_only({});
    require_same_entries(index->patched({last}, IndexFile::parse(empty, id_size).value()).str(),
                         {entries.begin(), entries.end() - 1}, id_size);
    return true;
}

bool check_git_index(std::string_view input) {
    return std::ranges::max({takes_index(input, short_id), takes_index(input, long_id)});
}

// The files a/b and a/c, of which the second is not checked out.
std::string index_seed(std::size_t version, std::size_t id_size) {
    using namespace std::string_literals;
    const std::string id(id_size, 'i');
    const auto fields = std::string(24, '\0') + four_bytes_of(0100644) + std::string(12, '\0') + id;
    auto bytes = "DIRC" + four_bytes_of(version) + four_bytes_of(2);
    for (const auto& [flags, path, difference] :
         {std::tuple{"\0\3"s, "a/b", "\0a/b\0"s}, {"\x40\3\x40\0"s, "a/c", "\1c\0"s}}) {
        auto entry = fields + flags + (version == 4 ? difference : path);
        if (version != 4) entry.resize((entry.size() + 8) / 8 * 8);
        bytes += entry;
    }
    const auto trees = "\0002 2\n"s + id + "a\0002 0\n"s + id + "d\0-1 0\n"s;
    return bytes + "TREE" + four_bytes_of(trees.size()) + trees + id;
}

bool check_git_status(std::string_view input) {
    const auto checkout = parse_status(input);
    if (!checkout) return false;
    for (const auto& path : checkout->untracked)
        require(contains(checkout->edited, path), "an untracked file is uncommitted work");
    return !checkout->is_clean();
}

bool check_record(std::string_view input) {
    const auto record = parse_record(input);
    if (!record) return false;
    const auto written = to_text(*record);
    require(to_text(parse_record(written).value()) == written, "a record means the same once written anew");
    for (const auto time : {record->created, record->sandbox_started})
        require(rfc3339(time).size() == rfc3339(Timestamp()).size(), "a time can be shown");
    return true;
}

std::string record_seed() {
    const auto id = ObjectId::parse(std::string(40, 'a')).value();
    TaskRecord record{TaskName::parse("a").value(), id, Timestamp(std::chrono::hours(500'000)), "/p", "d", {"make"}};
    record.options.add(setting::allow, {"a.test"});
    record.agent = {"agent", "a prompt", {"-x"}};
    record.loop = {{"step"}, {}, id};
    record.verifications = {{id, id, "gates"}};
    record.features = {{"a", "b"}};
    record.unexported = Given{{{"", id, "layer", id}}};
    return to_text(record);
}

bool check_log_line(std::string_view input) {
    const auto output = as_plain_text(input);
    const auto event = describe_event(input);
    require(inert(output) == output && inert(event.value_or("")) == event.value_or(""), "a line can be shown");
    return event || output != inert(input);
}

bool check_login(std::string_view input) {
    const TestFolder place;
    require(write_file(place.inside() / "login", input).has_value(), "the file can be made");
    const auto file = open_file(place.inside() / "login", O_RDWR).value();
    const protocol::LoginFile stored(file);
    auto login = stored.read().value_or(std::nullopt);
    if (!login) return false;
    login->expires = protocol::expiry_of(login->access_token);
    login->refresh_token += "renewed";
    if (!stored.write(*login)) return false;
    const auto again = stored.read().value();
    require(again && again->refresh_token == login->refresh_token && again->expires == login->expires &&
                again->kept == login->kept,
            "the login that was written last is read");
    return true;
}

}  // namespace

Targets store_targets() {
    using namespace std::string_literals;
    return {
        {"git-index", check_git_index, {index_seed(3, short_id), index_seed(4, short_id), index_seed(3, long_id)}},
        {"git-status",
         check_git_status,
         {"# branch.oid " + std::string(40, 'a') +
          "\0# branch.head b\0001 MM N... 1 1 1 a b c\0u UU N... 1 1 1 1 a b c d\0? e\0? f/\0! g\0"s}},
        {"record", check_record, {record_seed()}},
        {"log-line",
         check_log_line,
         {R"({"time":"t","kind":"network","subject":"a\u001b\uf7ff","decision":"deny"})", "\033[1;31mred\033[m\r"}},
        {"login",
         check_login,
         {R"({"format":1,"serial":1,"refresh_token":"r","kept":{"a":"b"},"access_token":"h.)" +
          to_base64(R"({"exp":1234})") + ".s\"}\n"}},
    };
}

}  // namespace berm::fuzz
