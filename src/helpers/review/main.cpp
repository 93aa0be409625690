// berm-review: finds what is risky in a task's change or a stranger's folder, and writes the review page.

#include "boundary/helper/confinement.hpp"
#include "boundary/helper/helper.hpp"
#include "helpers/review/change/change.hpp"
#include "helpers/review/page/page.hpp"
#include "helpers/review/scan/scan.hpp"

namespace berm {
namespace {

using namespace protocol;
using namespace review::change;
using review::scan::scan_tree;

Result<Content> render_page(const ReviewLink::Peer& berm, const review::PageFacts& facts) {
    review::Page page{facts, {}, review::page::Patch(facts.findings)};
    Records patch('\n', [&](std::string_view line) { page.patch.add_line(line); });
    for (auto message = TRY(berm.receive(for_ever)); !std::holds_alternative<Done>(message);
         message = TRY(berm.receive(for_ever))) {
        if (auto* event = std::get_if<review::Event>(&message)) page.timeline.add(std::move(*event));
        if (const auto* piece = std::get_if<Content>(&message)) patch.feed(piece->bytes);
    }
    return Content{review::render(page)};
}

Result<> serve(const ReviewLink::Peer& berm) {
    const auto request = TRY(berm.receive(for_ever));
    const auto* scan = std::get_if<ScanFolder>(&request);
    TRY(confine::confine_helper({.readable = scan != nullptr ? std::vector{scan->folder} : std::vector<Path>{}}));
    const review::GitData git(berm);
    const auto list_ignored = [&] { return git.read(AskGit::About::ignored_folders, {}).value_or(""); };
    using Answer = Result<FromReview>;
    berm.send(TRY(std::visit(
        Cases{[&](const ReviewChange& work) -> Answer {
                  return FindingList{TRY(review_change(git, {work.base, work.tip}, work.rules))};
              },
              [&](const FindChangedTestSettings& work) -> Answer {
                  return PathList{TRY(changed_test_settings(git, {work.base, work.tip}))};
              },
              [&](const FindKeptLine& file) -> Answer { return Answered{TRY(keeps_a_line(git, file.versions))}; },
              [&](const ScanFolder& wanted) -> Answer { return TRY(scan_tree(wanted.folder, list_ignored)); },
              [&](const review::PageFacts& facts) -> Answer { return TRY(render_page(berm, facts)); },
              [&](const auto& /*other*/) -> Answer { return unexpected(request); }},
        request)));
    return {};
}

}  // namespace
}  // namespace berm

int main(int count, char** arguments) {
    berm::run_helper({arguments, arguments + count}, berm::serve);
}
