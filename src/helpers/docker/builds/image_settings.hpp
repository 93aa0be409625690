#pragma once

// The instructions of a Dockerfile that change only an image's settings.

#include "base/json.hpp"
#include "base/path.hpp"
#include "helpers/dockerfile/syntax.hpp"

namespace berm::docker {

class ImageSettings {
public:
    // Takes the Config of the base image.
    explicit ImageSettings(boost::json::object config) : config_(std::move(config)) {}

    [[nodiscard]] const boost::json::object& config() const { return config_; }
    [[nodiscard]] std::string user() const { return text_at(config_, "/User"); }
    [[nodiscard]] Path folder() const { return Path("/" + text_at(config_, "/WorkingDir")).normal(); }
    // The image's variables over these.
    [[nodiscard]] BuildVariables variables_over(BuildVariables arguments) const;
    // What runs for RUN, CMD or ENTRYPOINT.
    [[nodiscard]] Strings command_of(const Instruction& instruction) const;
    // Takes the base's ONBUILD instructions away.
    Strings take_triggers();

    Result<> apply(const Instruction& instruction, const BuildVariables& variables);
    void set_label(const std::string& name, const std::string& value) { object_named("Labels")[name] = to_json(value); }
    void set_variable(const std::string& name, const std::string& value);

private:
    boost::json::object& object_named(const char* name);
    Result<> take_pairs(const Instruction& instruction, const BuildVariables& variables);
    Result<> take_health_check(const Instruction& instruction);

    boost::json::object config_;
    bool has_own_command_ = false;
};

// An instruction's words in either form, with their variables filled in.
Result<Strings> expanded_words(const Instruction& instruction, const BuildVariables& variables);

}  // namespace berm::docker
