#include "remote/port_sockets.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/sockets.hpp"
#include "remote/laptop_link.hpp"

namespace berm::remote {
namespace {

constexpr std::string_view port_mark = "port-";

}  // namespace

Path port_socket(const Path& task_folder, PublishedPort port) {
    return task_folder /
           fmt::format("{}{}:{}", port_mark, static_cast<unsigned>(port.outer), static_cast<unsigned>(port.inner));
}

std::vector<PublishedPort> ports_in(const Path& task_folder) {
    std::vector<PublishedPort> ports;
    for (const auto& name : names_in(task_folder)) {
        if (!name.starts_with(port_mark)) continue;
        if (const auto port = PublishedPort::parse(after(name, port_mark))) ports.push_back(*port);
    }
    return ports;
}

Result<Fd> listen_for_laptop(const Path& task_folder, PublishedPort port) {
    for (const auto earlier : ports_in(task_folder)) {
        if (earlier.outer == port.outer) unlink(port_socket(task_folder, earlier).c_str());
    }
    return listen_in(TRY(open_file(task_folder, O_PATH)), port_socket(task_folder, port).name());
}

void show_ports_of(const Path& task_folder) {
    if (laptop() != nullptr) best_effort(laptop()->send(protocol::ShowTask{task_folder}));
}

}  // namespace berm::remote
