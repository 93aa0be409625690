#pragma once

// The ports of localhost, inside and on the host: offers to publish the task's servers, and the host's servers that the
// task looked for in vain. It learns of the host's from the kernel, and connects to none.

#include <map>
#include <set>

#include "protocol/terminal_messages.hpp"

namespace berm {

class LocalPorts {
public:
    // `on_change` is called when the offers differ. A laptop's task publishes there, so this machine's ports are not in
    // its way.
    LocalPorts(bool is_laptops, std::function<void()> on_change)
        : is_laptops_(is_laptops), on_change_(std::move(on_change)) {}

    [[nodiscard]] bool is_laptops() const { return is_laptops_; }
    void take(const protocol::PortsInside& report);
    void note_published(PublishedPort port);
    // Takes an offer back for good. Nothing if the id is no offer's.
    std::optional<PublishedPort> close_offer(const std::string& id);
    // Offers a port again at another place, since its first has been taken meanwhile. False if there is no other.
    bool offer_elsewhere(PublishedPort failed);

    [[nodiscard]] std::vector<protocol::Question> offers() const;
    [[nodiscard]] std::vector<protocol::ServedPort> served() const;
    [[nodiscard]] const std::vector<Port>& missed_on_host() const { return missed_; }

private:
    [[nodiscard]] Port place_for(Port inner, const std::set<Port>& taken) const;
    void offer(PublishedPort port);

    bool is_laptops_;
    std::function<void()> on_change_;
    protocol::PortsInside inside_;
    std::map<Port, Port> published_;  // the host's port, by the inner one
    std::map<std::string, PublishedPort> offers_;
    std::set<Port> answered_;
    std::size_t offers_made_ = 0;
    std::vector<Port> missed_;
};

}  // namespace berm
