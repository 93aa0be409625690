#include "protocol/ledger_file.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <boost/json/serialize.hpp>

#include "base/json.hpp"

namespace berm::protocol {
namespace {

constexpr std::size_t ledger_size = 4096;

constexpr std::array<std::pair<const char*, std::int64_t Usage::*>, 7> stored_counts{
    {{"requests", &Usage::requests},
     {"input_tokens", &Usage::input_tokens},
     {"output_tokens", &Usage::output_tokens},
     {"cached_tokens", &Usage::cached_tokens},
     {"estimated_tokens", &Usage::estimated_tokens},
     {"unpriced_requests", &Usage::unpriced_requests},
     {"microdollars", &Usage::microdollars}}};

// Clamped so that sums cannot overflow.
std::int64_t count_at(const Json& value, std::string_view pointer) {
    return std::clamp<std::int64_t>(number_at(value, pointer), 0, std::int64_t{1} << 56U);
}

Timestamp time_at(const Json& value, std::string_view pointer) {
    return Timestamp(std::chrono::milliseconds(std::min(count_at(value, pointer), std::int64_t{1} << 43U)));
}

std::int64_t stored_time(Timestamp time) {
    return time.time_since_epoch().count();
}

}  // namespace

LedgerFile::LedgerFile(const Fd& file) : file_(file) {
    TEMP_FAILURE_RETRY(flock(file_.get(), LOCK_EX));
}

LedgerFile::~LedgerFile() {
    flock(file_.get(), LOCK_UN);
}

Result<Ledger> LedgerFile::read() const {
    std::string text(ledger_size, '\n');
    const auto size = pread(file_.get(), text.data(), text.size(), 0);
    TRY(check(size, "read what the task has spent"));
    if (size == 0) return Ledger{};
    const auto stored = parse_json(cut(text, '\n').first).value_or(Json());
    if (number_at(stored, "/format") != format)
        return fail("the count of what the task has spent is damaged, or from a newer berm");
    Ledger ledger;
    for (const auto& [name, field] : stored_counts) ledger.usage.*field = count_at(stored, std::string("/") + name);
    const auto kind = std::min(count_at(stored, "/trouble"), static_cast<std::int64_t>(Trouble::Kind::over_cap));
    ledger.trouble = {static_cast<Trouble::Kind>(kind), text_at(stored, "/detail"), time_at(stored, "/since"),
                      time_at(stored, "/latest"), time_at(stored, "/until")};
    for (const auto& hold : array_at(stored, "/holds"))
        ledger.holds.push_back({text_at(hold, "/0"), count_at(hold, "/1"), count_at(hold, "/2"), time_at(hold, "/3")});
    return ledger;
}

Result<> LedgerFile::write(const Ledger& ledger) const {
    const auto& trouble = ledger.trouble;
    boost::json::array holds;
    for (const auto& hold : ledger.holds)
        holds.push_back(boost::json::array{hold.id, hold.tokens, hold.microdollars, stored_time(hold.expires)});
    boost::json::object fields{{"format", format},
                               {"trouble", static_cast<int>(trouble.kind)},
                               {"detail", to_json(inert(trouble.detail).substr(0, Ledger::longest_detail))},
                               {"since", stored_time(trouble.since)},
                               {"latest", stored_time(trouble.latest)},
                               {"until", stored_time(trouble.until)},
                               {"holds", holds}};
    for (const auto& [name, field] : stored_counts) fields[name] = ledger.usage.*field;
    auto text = boost::json::serialize(fields);
    if (text.size() >= ledger_size) return fail("the count of what the task has spent is too large to store");
    text.resize(ledger_size, '\n');
    if (pwrite(file_.get(), text.data(), text.size(), 0) != std::ssize(text))
        return system_failure("store what the task has spent");
    return {};
}

}  // namespace berm::protocol
