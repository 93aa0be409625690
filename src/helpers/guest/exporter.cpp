#include "helpers/guest/guest.hpp"

#include <fcntl.h>

#include "base/process.hpp"
#include "base/tree.hpp"
#include "boundary/kernel/seccomp.hpp"
#include "helpers/guest/collect/collector.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

constexpr std::size_t entries_per_message = 1000;

bool is_replaced(const Fd& parent, const std::string& name) {
    const auto folder = open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
    return folder && is_opaque(*folder);
}

// git cannot hold a socket, pipe or device, so one counts as a deletion, as a whiteout does.
EntryKind kind_of(const Fd& parent, const std::string& name, const FileStatus& status) {
    if (S_ISDIR(status.st_mode)) return is_replaced(parent, name) ? EntryKind::replaced_folder : EntryKind::folder;
    if (S_ISLNK(status.st_mode)) return EntryKind::link;
    if (S_ISREG(status.st_mode)) return (status.st_mode & S_IXUSR) != 0 ? EntryKind::executable : EntryKind::file;
    return EntryKind::deleted;
}

Result<> send_folder(ExportLink::Peer& host, const Fd& layer, const Path& path) {
    const auto folder = TRY(open_beneath(layer, path, O_RDONLY | O_DIRECTORY));
    Entries batch;
    for (auto& name : TRY(list_folder(folder))) {
        const auto status = status_of(folder, name);
        if (!status && errno == ENOENT) continue;  // the task is still running
        if (!status) return system_failure("read", name);
        const auto kind = kind_of(folder, name, *status);
        batch.entries.push_back({std::move(name), kind, static_cast<std::uint64_t>(status->st_size),
                                 modified_in_nanoseconds(*status), static_cast<std::uint16_t>(status->st_mode & 0777)});
        if (batch.entries.size() < entries_per_message) continue;
        host.send(std::exchange(batch, {}));
        TRY(host.flush(for_ever));
    }
    if (!batch.entries.empty()) host.send(batch);
    return {};
}

Result<> send_file(ExportLink::Peer& host, const Fd& layer, const Path& path) {
    const auto parent = TRY(open_beneath(layer, path.parent(), O_PATH | O_DIRECTORY));
    const auto status = status_of(parent, path.name());
    if (!status) return system_failure("find", path.str());
    if (S_ISLNK(status->st_mode)) {
        host.send(Content{TRY(read_link(parent, path.name()))});
        return {};
    }
    if (!S_ISREG(status->st_mode)) return fail("{} is not a file", path);
    const auto file = TRY(open_beneath(parent, path.name(), O_RDONLY | O_NONBLOCK));
    while (true) {
        auto bytes = TRY(read_some(file.get()));
        if (bytes.empty()) return {};
        host.send(Content{std::move(bytes)});
        TRY(host.flush(for_ever));
    }
}

// Answers the host's questions until the host hangs up. No link in the layer is followed.
Result<> answer_about_layer(ExportLink::Peer& host, const Path& layer) {
    const auto top = TRY(open_file(layer, O_PATH | O_DIRECTORY));
    Collector collector(host, layer);
    while (auto message = host.receive(for_ever)) {
        if (collector.answer(*message)) {
            TRY(host.flush(for_ever));
            continue;
        }
        const auto* folders = std::get_if<ListFolders>(&*message);
        const auto* files = std::get_if<ReadFiles>(&*message);
        if (folders == nullptr && files == nullptr) return unexpected(*message);
        for (const auto& path : folders != nullptr ? folders->paths : files->paths) {
            const auto sent = folders != nullptr ? send_folder(host, top, path) : send_file(host, top, path);
            const auto failure = !sent && sent.error().code == ENOENT ? Outcome::missing : Outcome::unreadable;
            host.send(Done{sent ? Outcome::complete : failure});
            TRY(host.flush(for_ever));
        }
    }
    return {};
}

}  // namespace

Result<Fd> start_live_export() {
    auto ends = TRY(make_socket_pair());
    auto exporter = TRY(Child::fork([&] {
        close_all_except({ends.second.get()});
        ExportLink::Peer host(std::move(ends.second));
        return answer_about_layer(host, live_layer) ? 0 : 1;
    }));
    exporter.release();
    TRY(set_nonblocking(ends.first));
    return std::move(ends.first);
}

Result<> export_layer(ExportLink::Peer& host) {
    TRY(confine::filter_system_calls({}));
    host.send(Ready{});
    return answer_about_layer(host, exported_layer);
}

}  // namespace berm::guest
