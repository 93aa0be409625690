#include "task/store/spending.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/digest.hpp"

namespace berm {
namespace {

constexpr const char* ledger_name = "usage.json";
constexpr const char* shared_ledger_name = "shared-usage.json";

Result<protocol::Ledger> read_ledger(const Path& path) {
    if (!exists(path)) return protocol::Ledger{};
    const auto file = TRY(open_file(path, O_RDONLY));
    auto ledger = protocol::LedgerFile(file).read();
    return ledger ? ledger : fail("{}. Removing {} counts from nothing again", ledger.error().message, path);
}

}  // namespace

Result<protocol::Ledger> ledger_in(const Path& task_folder) {
    return read_ledger(task_folder / ledger_name);
}

Result<Usage> usage_of_all_attempts(const Path& task_folder) {
    const auto shared = task_folder / shared_ledger_name;
    return TRY(exists(shared) ? read_ledger(shared) : ledger_in(task_folder)).usage;
}

Result<> share_caps(const TaskFolder& main, const TaskFolder& attempt) {
    const auto shared = main.path() / ledger_name;
    TRY(open_file(shared, O_RDWR | O_CREAT));
    return check(link(shared.c_str(), (attempt.path() / shared_ledger_name).c_str()), "share a cap with",
                 attempt.path().str());
}

Result<> open_ledger(Plan& plan, const Task& task) {
    const auto& folder = task.folder.path();
    auto& metering = plan.gateway.metering;
    metering.owner = digest_of({task.name().str()}).substr(0, 6) + ":";
    metering.shares_caps = exists(folder / shared_ledger_name);
    plan.meter_files = {folder / ledger_name, metering.shares_caps ? folder / shared_ledger_name : Path(),
                        task.record.throwaway ? Path() : task.folder.transcript_file()};
    for (const auto& path : {plan.meter_files.ledger, plan.meter_files.shared_ledger}) {
        if (path.empty() || !exists(path)) continue;
        TRY(read_ledger(path));
        const auto file = TRY(open_file(path, O_RDWR));
        const protocol::LedgerFile locked(file);
        auto ledger = TRY(locked.read());
        ledger.trouble = {};
        std::erase_if(ledger.holds, [&](const auto& hold) { return hold.id.starts_with(metering.owner); });
        TRY(locked.write(ledger));
    }
    return {};
}

Strings spending_lines(const Path& task_folder) {
    const auto ledger = ledger_in(task_folder);
    if (!ledger) return {ledger.error().message};
    Strings lines;
    if (ledger->usage.requests != 0) lines.push_back("used " + describe(ledger->usage));
    if (ledger->trouble.kind != Trouble::Kind::none) lines.push_back(describe(ledger->trouble));
    return lines;
}

}  // namespace berm
