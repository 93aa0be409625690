#pragma once

// The host's end of its questions to the collector, the offline sandbox in which git examines a task's work.
// The form and size of each answer are checked here.

#include "base/process.hpp"
#include "boundary/import/layer_reader.hpp"

namespace berm {

class CollectorLink {
public:
    CollectorLink(protocol::ExportLink& collector, const ImportLimits& limits)
        : collector_(collector), limits_(limits) {}

    Result<protocol::RepositoryState> open(const protocol::OpenRepository& repository);
    // Each note's path stays within the repository.
    Result<protocol::FilesCommitted> commit_files(protocol::CommitFiles request, std::vector<protocol::PathNote>& notes,
                                                  const Meanwhile& meanwhile = {});
    Result<protocol::HeldCommits> list_held(const Strings& known);
    Result<> fetch_pack(const protocol::PackCommits& request, const Path& file);

private:
    Result<protocol::FromCollector> receive();
    template <class Wanted>
    Result<Wanted> ask(const protocol::ToCollector& question);

    protocol::ExportLink& collector_;
    ImportLimits limits_;
    std::uint64_t pack_bytes_ = 0;
};

// The code of an error that the task's data caused, so that asking for less may still bring its files back.
constexpr int work_refused = -5;

}  // namespace berm
