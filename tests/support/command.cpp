#include "tests/support/command.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace ingot::test {
namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& path) {
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    return contents.str();
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (const std::string text = *entry; !changes.contains(text.substr(0, text.find('=')))) {
            entries.push_back(text);
        }
    }
    for (const auto& [name, value] : changes) {
        entries.emplace_back(name).append("=").append(value);
    }
    return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

}  // namespace

CommandResult CommandFolder::run(std::string_view arguments, const CommandOptions& options) const {
    std::vector<std::string> words{(program_folder() / options.program).string()};
    std::istringstream stream{std::string(arguments)};
    for (std::string word; stream >> word;) {
        words.push_back(word);
    }
    std::vector<std::string> environment = environment_with(options.environment);
    const TemporaryFolder streams;
    const fs::path out = streams.write("out", "");
    const fs::path err = streams.write("err", "");

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, path().c_str());
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (options.output.empty() ? out : options.output).c_str(),
                                     O_WRONLY | O_NOCTTY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY, 0);
    pid_t child = 0;
    const int error = posix_spawn(&child, words[0].c_str(), &actions, nullptr, null_terminated(words).data(),
                                  null_terminated(environment).data());
    posix_spawn_file_actions_destroy(&actions);
    REQUIRE_MESSAGE(error == 0, "cannot start ", words[0]);

    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents_of(out), contents_of(err)};
}

std::string CommandFolder::output_of(std::string_view arguments, const CommandOptions& options) const {
    const CommandResult result = run(arguments, options);
    INFO("ingot ", std::string(arguments), "\n", result.err);
    REQUIRE(result.status == 0);
    return result.out;
}

void CommandFolder::check_fails(std::string_view arguments, int status, std::initializer_list<std::string_view> parts,
                                const CommandOptions& options) const {
    const CommandResult result = run(arguments, options);
    INFO("ingot ", std::string(arguments), "\n", result.err);
    CHECK(result.status == status);
    CHECK(result.out.empty());
    for (const std::string_view part : parts) {
        CHECK_MESSAGE(contains(result.err, part), "standard error lacks: ", std::string(part));
    }
}

std::string CommandFolder::read(const fs::path& name) const {
    REQUIRE_MESSAGE(fs::exists(path() / name), "there is no ", name.string());
    return contents_of(path() / name);
}

std::vector<std::string> CommandFolder::file_names() const {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(path())) {
        names.push_back(entry.path().filename().string());
    }
    std::ranges::sort(names);
    return names;
}

bool in_own_process(std::map<std::string, std::string> environment, bool exits) {
    if (!variable("INGOT_TEST_CHILD").empty()) {
        return true;
    }
    environment["INGOT_TEST_CHILD"] = "1";
    std::string filter = doctest::getContextOptions()->currentTest->m_name;
    std::ranges::replace_if(filter, [](char each) { return each == ' ' || each == ','; }, '?');
    const CommandResult child = CommandFolder().run(
        "--test-case=" + filter, {.environment = environment, .program = fs::canonical("/proc/self/exe")});
    INFO(child.out, child.err);
    CHECK(child.status == 0);
    CHECK((exits || contains(child.out, "\n1 passed, 0 failed, 0 skipped")));
    return false;
}

std::string npy_file(const NpyHeader& header, std::string_view data) {
    std::string text = "{'descr': " + header.descr + ", 'fortran_order': " + (header.fortran_order ? "True" : "False") +
                       ", 'shape': " + header.shape + ", }";
    const std::size_t length_size = header.version == 1 ? 2 : 4;
    while ((8 + length_size + text.size() + 1) % 64 != 0) {
        text += ' ';
    }
    text += '\n';
    const std::string length = raw_bytes<std::size_t>({text.size()}).substr(0, length_size);
    return std::string("\x93NUMPY") + header.version + '\0' + length + text + std::string(data);
}

}  // namespace ingot::test
