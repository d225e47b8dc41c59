#include "cli/arguments.hpp"
#include "cli/failure.hpp"
#include "cli/files.hpp"
#include "cli/subcommands.hpp"

#include <new>

namespace ingot::cli {
namespace {

void execute(const HelpText& help) { write_output(help.text); }

}  // namespace
}  // namespace ingot::cli

int main(int argc, char** argv) {
    using namespace ingot::cli;
    try {
        std::visit([](const auto& arguments) { execute(arguments); },
                   parse_arguments({argv, static_cast<std::size_t>(argc)}));
        return 0;
    } catch (const UsageError& error) {
        report("error", error.what());
        report("note", "--help lists the options");
        return 2;
    } catch (const std::bad_alloc&) {
        report("error", "out of host memory");
    } catch (const std::exception& error) {
        report("error", error.what());
    }
    return 1;
}
