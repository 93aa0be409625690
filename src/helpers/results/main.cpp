// berm-results: parses the test reports of a clean room. It can open no file or socket, and start no program.

#include "boundary/helper/confinement.hpp"
#include "boundary/helper/helper.hpp"
#include "helpers/results/clean_room_report.hpp"
#include "protocol/report_messages.hpp"

namespace berm {
namespace {

using namespace protocol;

Result<> serve(const ResultsLink::Peer& berm) {
    TRY(confine::confine_helper({}));
    const auto project = TRY(berm.expect<ParseReports>(for_ever)).project;
    std::vector<ReportPiece> files;
    for (auto message = TRY(berm.receive(for_ever)); !std::holds_alternative<Done>(message);
         message = TRY(berm.receive(for_ever))) {
        auto* piece = std::get_if<ReportPiece>(&message);
        if (piece == nullptr || (piece->name.empty() && files.empty())) return fail("a report came out of turn");
        if (piece->name.empty()) {
            files.back().bytes += piece->bytes;
        } else {
            files.push_back(std::move(*piece));
        }
    }
    berm.send(results::report_of(files, project));
    return {};
}

}  // namespace
}  // namespace berm

int main(int count, char** arguments) {
    berm::run_helper({arguments, arguments + count}, berm::serve);
}
