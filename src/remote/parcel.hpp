#pragma once

// Git objects and LFS files on their way between a laptop and a rig. Nothing is stored until all of it has arrived, so
// a broken transfer leaves no trace.

#include "base/tree.hpp"
#include "git/repository.hpp"
#include "protocol/rig_messages.hpp"

namespace berm::remote {

// Those of the revisions that the repository has.
Result<Strings> present_among(const Git& git, const Strings& revisions);
// Those of `wanted` that are not among `held`, each once, and sorted.
Strings missing_from(const Strings& held, const Strings& wanted);
// As `git rev-list --stdin` reads it.
std::string range_of(const Strings& wanted, const Strings& held);
Path large_file_path(const Repository& repository, const std::string& id);

// A parcel's files, while it is packed or unpacked.
class ParcelFiles {
public:
    explicit ParcelFiles(Path scratch) : scratch_(std::move(scratch)) {}

    // A thin pack of what `wanted` reaches and `held` does not. Both are revisions.
    Result<> add_pack(const Repository& repository, const Strings& wanted, const Strings& held);
    void add_large_file(const Repository& repository, const std::string& id);
    [[nodiscard]] const protocol::Parcel& parcel() const { return parcel_; }
    [[nodiscard]] std::uint64_t size() const;
    Result<> send(const std::function<Result<>(protocol::Content)>& send_piece) const;

    // Refuses a parcel that the disk has no room for.
    Result<> receive(const protocol::Parcel& parcel, const std::function<Result<protocol::Content>()>& next_piece);
    [[nodiscard]] const std::vector<Path>& packs() const { return packs_; }
    // The packs must have been checked, if they are a rig's. A large file must be what its name says.
    Result<> store_in(const Repository& repository) const;
    // Frees the disk, since the command may run for hours.
    void discard() { folder_.reset(); }

private:
    Result<Path> new_file();

    Path scratch_;
    std::optional<ScratchFolder> folder_;
    protocol::Parcel parcel_;
    std::vector<Path> packs_;
    std::vector<Path> large_files_;
};

// The next message of a link, which must be a piece of a parcel.
template <class Messages>
Result<protocol::Content> as_piece(Result<Messages> received) {
    auto message = TRY(std::move(received));
    auto* piece = std::get_if<protocol::Content>(&message);
    return piece != nullptr ? Result<protocol::Content>(std::move(*piece)) : protocol::unexpected(message);
}

}  // namespace berm::remote
