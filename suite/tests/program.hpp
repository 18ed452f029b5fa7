// Running a program as a user would, in a folder of the test's own.
#pragma once

#include <sys/wait.h>

#include <algorithm>
#include <vector>

#include "results/tests/scratch.hpp"

namespace hone::internal {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  bool says(const std::string& words) const { return err.find(words) != std::string::npos; }
  bool prints(const std::string& words) const { return out.find(words) != std::string::npos; }
  std::ptrdiff_t lines() const { return std::ranges::count(out, '\n'); }
};

struct Terminal : Scratch {
  // `line` is as typed in a shell.
  Outcome shell(const std::string& line) const {
    const Scratch streams;
    const std::string script = "cd '" + path("") + "' && { " + line + "; } >'" +
                               streams.path("out") + "' 2>'" + streams.path("err") + "'";
    const int status = std::system(script.c_str());
    BOOST_REQUIRE(WIFEXITED(status));
    return {WEXITSTATUS(status), bytes_in(streams.path("out")), bytes_in(streams.path("err"))};
  }

  Outcome hone(const std::string& arguments) const {
    return shell("'" HONE_PROGRAMS "/hone' " + arguments);
  }

  Outcome succeed(const std::string& arguments) const {
    Outcome outcome = hone(arguments);
    BOOST_REQUIRE_MESSAGE(outcome.status == 0, arguments << " gave " << outcome.err);
    return outcome;
  }

  // Status 2, a message with these words, no results, and no new file.
  void refuse(const std::string& arguments, const std::string& words) const {
    const std::set<std::string> before = files();
    const Outcome outcome = hone(arguments);
    BOOST_CHECK_MESSAGE(outcome.status == 2 && outcome.says(words) && outcome.out.empty(),
                        arguments << " gave " << outcome.status << ": " << outcome.err);
    BOOST_CHECK(files() == before);
  }
};

}  // namespace hone::internal
