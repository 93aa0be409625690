#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include "base/encoding.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "helpers/guest/pod/pod.hpp"
#include "transfer/unpacker.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

constexpr const char* filled_mark = "filled";
constexpr std::time_t cache_seconds = std::time_t{30} * 24 * 3600;

// Trees by their ids, on a volume that outlives the pod. It is root's, and no task's container has it. A cache that
// fails only makes a start slower.
class LayerCache {
public:
    explicit LayerCache(uid_t user) : user_(user) {}

    // Opens a cached tree, if it is whole and matches its id.
    [[nodiscard]] Fd find(const std::string& id) const {
        auto file = as_root([&] { return open_beneath(folder_, id, O_RDONLY).value_or(Fd()); });
        transfer::TreeDigest digest;
        const auto add = [&](const TreeMessage& message) -> Result<> {
            digest.add(message);
            return {};
        };
        if (!file || !transfer::replay(file, add) || digest.finish() != id || lseek(file.get(), 0, SEEK_SET) != 0)
            return {};
        best_effort(as_root([&] { return futimens(file.get(), nullptr); }));
        return file;
    }

    [[nodiscard]] Fd begin() {
        draft_ = "draft-" + random_hex(8);
        return as_root([&] { return open_beneath(folder_, draft_, O_WRONLY | O_CREAT | O_EXCL, 0600).value_or(Fd()); });
    }

    void keep(const std::string& id) const {
        best_effort(as_root([&] { return renameat(folder_.get(), draft_.c_str(), folder_.get(), id.c_str()); }));
    }

    void prune() const {
        for (const auto& name : list_folder(folder_).value_or(Strings{})) {
            const auto status = status_of(folder_, name);
            const bool is_ours = name.starts_with("draft-") ||
                                 (name.size() == 64 && name.find_first_not_of("0123456789abcdef") == std::string::npos);
            if (is_ours && status && status->st_mtim.tv_sec + cache_seconds < std::time(nullptr))
                unlinkat(folder_.get(), name.c_str(), 0);
        }
    }

private:
    template <class Work>
    [[nodiscard]] std::invoke_result_t<Work> as_root(const Work& work) const {
        best_effort(seteuid(0));
        auto outcome = work();
        if (seteuid(user_) != 0) _exit(1);
        return outcome;
    }

    uid_t user_;
    Fd folder_ = open_file(pod_layer_cache, O_RDONLY | O_DIRECTORY).value_or(Fd());
    std::string draft_;
};

Result<> receive_tree(FillLink::Peer& host, const Fd& volume, const Tree& tree, LayerCache& cache) {
    transfer::Unpacker unpacker(volume, tree.place);
    if (!tree.id.empty()) {
        const auto cached = cache.find(tree.id);
        host.send(Done{cached ? Outcome::complete : Outcome::missing});
        if (cached) return transfer::replay(cached, [&](const TreeMessage& message) { return unpacker.take(message); });
    }
    auto draft = tree.id.empty() ? Fd() : cache.begin();
    transfer::TreeDigest digest;
    for (bool is_done = false; !is_done;) {
        auto received = TRY(host.receive(for_ever));
        const auto part = narrowed<TreeMessage>(received);
        if (!part) return unexpected(received);
        const auto& message = *part;
        TRY(unpacker.take(message));
        if (const auto frame = digest.add(message); draft && !write_all(draft.get(), frame)) draft.close();
        is_done = std::holds_alternative<Done>(message);
    }
    if (!tree.id.empty() && digest.finish() != tree.id)
        return fail("a layer does not match its id. `berm gc --all` has it made again");
    if (draft) cache.keep(tree.id);
    return {};
}

Result<ifreq> flags_of(const Fd& control, std::string_view name) {
    ifreq device{};
    name.copy(device.ifr_name, sizeof device.ifr_name - 1);
    TRY(check(ioctl(control.get(), SIOCGIFFLAGS, &device), "examine the network device", name));
    return device;
}

Result<Fd> control_socket() {
    return own(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket");
}

}  // namespace

Result<> wait_until_filled() {
    Loop loop;
    bool is_deleted = false;
    const auto signals = TRY(loop.on_signals({SIGTERM}, [&](int /*signal*/) { is_deleted = true; }));
    while (!exists(Path(pod_volume) / filled_mark)) {
        loop.turn_while([&] { return !is_deleted; }, Duration(20));
        if (is_deleted) return fail("the pod was ended before it had its files");
    }
    return {};
}

Result<> fill_pod(FillLink::Peer& host) {
    const auto order = TRY(host.expect<FillPod>(for_ever));
    // Some runtimes refuse these two steps. The task's guest has another way, and has the last word.
    best_effort(stop_devices());
    best_effort(confine::add_loopback_addresses(order.addresses));

    LayerCache cache(order.uid);
    cache.prune();
    TRY(check(setegid(order.uid), "become the task's group"));
    TRY(check(seteuid(order.uid), "become the task's user"));
    const auto volume = TRY(open_file(pod_volume, O_PATH | O_DIRECTORY));
    for (const char* name : pod_temporary_folders) {
        TRY(make_folders_beneath(volume, name));
        TRY(check(fchmodat(volume.get(), name, 01777, 0), "set the mode of", name));
    }
    while (true) {
        const auto message = TRY(host.receive(for_ever));
        if (std::holds_alternative<Stop>(message)) break;
        const auto* tree = std::get_if<Tree>(&message);
        TRY(tree != nullptr ? receive_tree(host, volume, *tree, cache) : unexpected(message));
    }
    // The mark ends this container, so the host must have heard first.
    host.send(Ready{});
    TRY(host.expect<Stop>(for_ever));
    TRY(open_beneath(volume, filled_mark, O_WRONLY | O_CREAT, 0600));
    return {};
}

Result<Strings> live_devices() {
    const auto control = TRY(control_socket());
    const std::unique_ptr<struct if_nameindex, decltype(&if_freenameindex)> devices(if_nameindex(), if_freenameindex);
    if (!devices) return system_failure("list the network devices");
    Strings live;
    for (const auto* device = devices.get(); device->if_name != nullptr; ++device) {
        const auto flags = TRY(flags_of(control, device->if_name)).ifr_flags;
        if ((flags & IFF_UP) != 0 && (flags & IFF_LOOPBACK) == 0) live.emplace_back(device->if_name);
    }
    return live;
}

Result<> stop_devices() {
    const auto control = TRY(control_socket());
    for (const auto& name : TRY(live_devices())) {
        auto device = TRY(flags_of(control, name));
        device.ifr_flags = static_cast<short>(device.ifr_flags & ~IFF_UP);
        TRY(check(ioctl(control.get(), SIOCSIFFLAGS, &device), "stop the network device", name));
    }
    return {};
}

}  // namespace berm::guest
