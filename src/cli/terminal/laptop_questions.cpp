#include "cli/terminal/laptop_questions.hpp"

#include <poll.h>

#include "cli/copy/laptop_end.hpp"
#include "cli/copy/pasted_files.hpp"
#include "cli/copy/task_withheld.hpp"
#include "cli/tasks/live_status.hpp"
#include "remote/pieces.hpp"

namespace berm::cli {

using namespace protocol;

LaptopQuestions::LaptopQuestions(Loop& loop, const remote::Laptop& laptop, SupervisorLink& supervisor,
                                 const TaskName& name)
    : laptop_(laptop), supervisor_(supervisor), name_(name) {
    best_effort(laptop_.send(Following{name.str()}));
    if (!laptop_.link.closed()) watch_ = loop.watch(laptop.socket, POLLIN, [this] { read(); });
}

LaptopQuestions::~LaptopQuestions() {
    best_effort(laptop_.send(Following{}));
}

void LaptopQuestions::pass_offers_on(std::vector<Question>& waiting) const {
    PortsOffered offered;
    for (const auto& question : waiting) {
        const auto port = PublishedPort::parse(question.scope);
        if (question.is_offer && port) offered.offers.push_back({question.id, *port});
    }
    std::erase_if(waiting, [](const Question& question) { return question.is_offer; });
    best_effort(laptop_.send(offered));
}

void LaptopQuestions::read() {
    auto message = laptop_.link.receive({});
    for (; message; message = laptop_.link.receive({})) {
        if (const auto* answer = std::get_if<AnswerOffer>(&*message)) best_effort(settle(*answer));
        if (const auto* request = std::get_if<HandIn>(&*message)) {
            const auto inside = place(*request);
            best_effort(laptop_.send(inside ? HandedIn{*inside} : HandedIn{"", inside.error().message}));
        }
    }
    if (message.error().code != ETIMEDOUT) watch_.reset();
}

Result<> LaptopQuestions::settle(const AnswerOffer& answer) const {
    if (answer.accepted) return publish_to_laptop(TRY(Project::here()).store.path_of(name_.str()), *answer.accepted);
    supervisor_.send(Reply{answer.id, Choice::no});
    return {};
}

Result<std::string> LaptopQuestions::place(const HandIn& request) const {
    const auto content = TRY(remote::receive_pieces(request.size.value_or(0), [this] { return laptop_.receive(); }));
    const auto project = TRY(Project::here());
    const auto task = TRY(project.store.load(name_.str()));
    const auto own = laptop_.on_rig(request.file);
    const auto withheld = TRY(withheld_from(project, task, Withheld::Secrets::shown));
    if (with_laptops_worktrees(withheld, laptop_, request.worktrees).is_hidden(own, false))
        return refuse("{} {}", request.file, Withheld::objection_to_hidden);
    if (request.size) return hand_in_file(task, request.file, content);
    return TRY(digest_inside(task, own)) ? own.str() : "";
}

}  // namespace berm::cli
