#include "tiers/vm/saved_state.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/digest.hpp"
#include "base/process.hpp"
#include "base/tree.hpp"
#include "tiers/vm/images.hpp"

namespace berm::vm {
namespace {

constexpr const char* state_name = "state";
constexpr Bytes least_room = gibibytes(2);

// A state is tied to this boot of the host, since the processor's features and clock may differ after the next.
Result<LayerId> id_of(const MachineSetup& setup, const Proof& monitor, Hardware hardware) {
    hardware.io_per_second.reset();
    hardware.kilohertz = 0;
    Strings versions{contents_of("/proc/sys/kernel/random/boot_id")};
    for (const auto& file : {monitor.program, setup.kernel(), TRY(find_own_program("berm-guest"))})
        versions.push_back(stamp_of(file.str(), status_of(file).value_or(FileStatus{})));
    return fmt::format("machine_{}-{}", digest_of(call_for(monitor.monitor, hardware).arguments), digest_of(versions));
}

Result<std::string> read_in_time(const Fd& from, Duration patience) {
    if (!wait_for(from.get(), POLLIN, static_cast<int>(patience.count()))) return fail("the monitor gave no answer");
    return read_some(from.get());
}

// The stream also ends when the saving fails.
Result<> await_completion(const Fd& control, Duration patience) {
    for (std::string replies; !mentions(replies, R"("status": "completed")");) {
        const auto more = TRY(read_in_time(control, patience));
        replies += more;
        if (more.empty() || mentions(replies, R"("status": "failed")")) return fail("the monitor saved no state");
    }
    return {};
}

}  // namespace

void SavedState::give_up() const {
    unlink(file.c_str());
}

std::optional<SavedState> ensure_saved_state(const Path& data, const MachineSetup& setup, const Proof& monitor,
                                             Hardware hardware, const std::function<Result<>(const Path&)>& save) {
    const auto id = id_of(setup, monitor, std::move(hardware));
    auto store = image_store(data);
    if (!id || !facts_of(monitor.monitor).is_qemu()) return std::nullopt;
    if (!store.has(*id)) {
        prune_images(data, false);
        if (Bytes{free_space(data).value_or(0)} < least_room) return std::nullopt;
    }
    auto lease = store.lease();
    // A monitor that cannot save leaves an empty entry, so that it is not asked at each start.
    const auto fill = [&](const Path& draft) {
        return save(draft / state_name) ? Result<>{} : remove_tree(draft / state_name);
    };
    const auto file = store.path_of(*id) / state_name;
    if (!lease || !store.ensure(*id, fill) || !exists(file)) return std::nullopt;
    return SavedState{file, std::move(*lease)};
}

Result<> write_state(const Fd& control, const Path& file, Duration patience) {
    // The monitor gets a pipe, and never the file.
    auto stream = TRY(make_pipe());
    TRY(write_all(control.get(), R"({"execute": "qmp_capabilities"} {"execute": "stop"}
        {"execute": "migrate-set-parameters", "arguments": {"max-bandwidth": 1000000000000}}
        {"execute": "migrate-set-capabilities", "arguments": {"capabilities": [{"capability": "events", "state": true}]}})"));
    TRY(send_descriptor(control, stream.writer, R"({"execute": "getfd", "arguments": {"fdname": "state"}})"));
    stream.writer.close();
    TRY(write_all(control.get(), R"({"execute": "migrate", "arguments": {"uri": "fd:state"}})"));
    const auto copy = TRY(open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0600));
    for (std::string piece; !(piece = TRY(read_in_time(stream.reader, patience))).empty();)
        TRY(write_all(copy.get(), piece));
    return await_completion(control, patience);
}

}  // namespace berm::vm
