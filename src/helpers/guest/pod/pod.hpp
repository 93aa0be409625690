#pragma once

// The parts that berm-guest plays in a Kubernetes pod.

#include "protocol/guest_messages.hpp"
#include "protocol/pod_messages.hpp"

namespace berm::guest {

// `part` is what follows `berm-guest pod`. A pod has three containers. `first` holds the pod still while `fill` takes
// its network away and brings its files. `task` runs the usual guest. `keep` is the sidecar: it holds that guest's
// stream between the host's connections, and runs `attach` and `checkpoint`. The task cannot reach it or its files.
int play_in_pod(std::string_view part);

Result<> wait_until_filled();
Result<> fill_pod(protocol::FillLink::Peer& host);

Result<> keep_stream();
Result<> attach_to_stream();
Result<> take_checkpoint(protocol::CheckpointLink::Peer& host);

// Returns the stream to the host.
Result<Fd> meet_sidecar();
// Makes sure that the network is gone, and adds what only the container knows.
Result<> settle_in_pod(protocol::Configure& settings);
void fit_to_image(protocol::Spawn& spawn);

// The network devices that are up, but for the loopback.
Result<Strings> live_devices();
Result<> stop_devices();

// Where the task's guest meets the sidecar, once, before any command runs.
constexpr const char* sidecar_socket = "berm-keeper";
constexpr Duration container_patience = std::chrono::minutes(30);

}  // namespace berm::guest
