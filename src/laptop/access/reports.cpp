#include "laptop/access/reports.hpp"

#include "commands/report_file.hpp"
#include "remote/pieces.hpp"
#include "review/inert_page.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

class Reports : public CallPart {
public:
    explicit Reports(Call& call) : call_(call) {}

    Result<> prepare() override {
        for (const auto kind : {WriteFile::Kind::page, WriteFile::Kind::markdown, WriteFile::Kind::sarif}) {
            if (auto file = TRY(cli::ReportFile::named_in(call_.arguments.options, kind)))
                files_.emplace(kind, std::move(*file));
        }
        return {};
    }

    Result<bool> handle(FromRig& message) override {
        const auto* request = std::get_if<WriteFile>(&message);
        if (request == nullptr || !files_.contains(request->kind)) return false;
        const auto file = files_.extract(request->kind);
        const auto bytes = TRY(remote::receive_pieces(request->size, [this] { return call_.channel.receive(); }));
        if (request->kind == WriteFile::Kind::page && !review::is_inert_page(bytes))
            return fail("{} sent a page that could run or load something, so it was not written", call_.rig);
        TRY(file.mapped().write(bytes));
        TRY(call_.channel.send(Done{}));
        return true;
    }

private:
    Call& call_;
    std::map<WriteFile::Kind, cli::ReportFile> files_;
};

}  // namespace

std::unique_ptr<CallPart> reports_part(Call& call) {
    return std::make_unique<Reports>(call);
}

}  // namespace berm::laptop
