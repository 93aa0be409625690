#pragma once

// Asks one `git cat-file` about many objects, where each question may follow from the last answer.

#include "boundary/git/git.hpp"

namespace berm {

class ObjectReader {
public:
    static Result<ObjectReader> start(const Git& git);

    struct Object {
        std::string_view id;
        std::string_view type;  // "missing" where there is none
        std::string_view body;
    };
    enum class Part : std::uint8_t { header, whole };
    // Visits what each name leads to, in their order.
    Result<> read(const Strings& names, Part part, const std::function<Result<>(const Object&)>& visit);

private:
    ObjectReader(Capture git, Fd questions) : git_(std::move(git)), questions_(std::move(questions)) {}
    Result<> await_more();

    Capture git_;
    Fd questions_;
    std::string unread_;
};

}  // namespace berm
