#include "laptop/access/pastes.hpp"

#include "laptop/access/host_files.hpp"
#include "remote/pieces.hpp"

namespace berm::laptop {

using namespace protocol;

std::string Pastes::pass(std::string_view keys) {
    finder_.feed(keys);
    timer_.reset();
    while (!paste_) {
        const auto text = finder_.next(ready_);
        if (!text) break;
        begin(*text);
    }
    if (!paste_ && finder_.is_holding())
        timer_ = call_.channel.loop().after(cli::rest_of_paste,
                                            [this] { call_.channel.terminal().type(finder_.release()); });
    return std::exchange(ready_, {});
}

std::string Pastes::give_up() {
    if (paste_) end(paste_->text);
    timer_.reset();
    return std::exchange(ready_, {}) + finder_.release();
}

void Pastes::begin(const std::string& text) {
    const auto read = [&]() -> Result<std::vector<cli::PastedFile>> {
        const auto paths = cli::regular_files_in(text);
        if (paths.empty()) return std::vector<cli::PastedFile>{};
        const auto withheld = TRY(withheld_in(call_, cli::Withheld::Secrets::withheld));
        worktrees_ = withheld.worktrees();
        return cli::read_pasted(paths, withheld);
    };
    auto files = read();
    if (!files) call_.channel.terminal().tell("nothing was handed in: " + files.error().message);
    if (!files || files->empty()) return end(text);
    paste_.emplace(Paste{text, std::move(*files)});
    go_on();
}

void Pastes::go_on() {
    const auto& link = call_.channel.link();
    auto& [text, files, stage, next] = paste_.value();
    for (; next < files.size(); ++next) {
        const auto& file = files[next];
        if (stage == Stage::sending && file.inside.empty()) {
            link.send(HandIn{file.real, file.content.size(), worktrees_});
            return best_effort(remote::send_pieces(file.content, [&](Content piece) -> Result<> {
                link.send(std::move(piece));
                return {};
            }));
        }
        // The agent is to work on its own version of a project's file. A picture may have been taken anew.
        if (stage == Stage::finding && call_.repository && call_.repository->top.contains(file.real) &&
            !cli::is_picture(file.content))
            return link.send(HandIn{file.real, std::nullopt, worktrees_});
    }
    stage == Stage::finding ? ask() : end(cli::with_paths_inside(text, files));
}

void Pastes::ask() {
    const auto answer = [this](bool is_yes) {
        if (!paste_) return;
        if (!is_yes) return end(paste_->text);
        paste_->stage = Stage::sending;
        paste_->next = 0;
        go_on();
    };
    const auto doubtful = cli::needing_a_yes(paste_.value().files);
    if (doubtful.empty()) return answer(true);
    paste_->stage = Stage::asking;
    prompt_.ask(cli::question_on_paste(doubtful), answer);
}

void Pastes::take(const HandedIn& answer) {
    if (!paste_ || paste_->stage == Stage::asking) return;
    if (answer.refusal.empty()) {
        paste_->files.at(paste_->next++).inside = answer.inside;
        go_on();
    } else {
        call_.channel.terminal().tell("the paste was not handed in: " + answer.refusal.substr(0, 1000));
        end(paste_->text);
    }
    call_.channel.terminal().type(pass({}));
}

void Pastes::end(const std::string& text) {
    ready_ += cli::as_paste(text);
    paste_.reset();
}

}  // namespace berm::laptop
