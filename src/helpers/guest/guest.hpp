#pragma once

// The roles that berm-guest can play outside a pod. main.cpp picks one, and each has a source file of its own.

#include <csignal>

#include "protocol/guest_messages.hpp"
#include "protocol/machine_messages.hpp"

namespace berm::guest {

// Confines this process, then runs the host's commands until the first of them ends.
Result<> serve(protocol::HostLink& host);

// Confines this process, then answers the host's questions about a kept layer until the host hangs up.
Result<> export_layer(protocol::ExportLink::Peer& host);
// Answers such questions about a running machine's layer on the returned socket, from a process of its own.
Result<Fd> start_live_export();

// Runs the host's programs, one after another, until the host is gone.
Result<> run_programs(protocol::RunnerLink::Peer& host);

// Process 1 of a virtual machine. It builds the root and starts the usual guest there without privilege. Once that
// guest or the host is gone, it writes the disk out and ends the machine. Errors go to the console.
[[noreturn]] void run_machine();
// That process sends this to make its guest look for input again.
constexpr int waking_signal = SIGURG;

// Joins the standard streams to a port of the loopback, or of one more address of this network namespace. Returns the
// status to exit with.
int relay_to_port(std::string_view port, const char* own_address = nullptr);
// Joins the standard streams to a socket, until the socket's peer has no more.
int relay_streams(const Fd& socket);

// Runs as a command of the task, with the arguments that git gives to ssh.
int run_git_ssh(const Strings& arguments);

// Measures what a task uses from the inside, for the tiers where the host cannot see that.
protocol::MachineUse measure_machine();
protocol::MachineUse measure_container();

}  // namespace berm::guest
