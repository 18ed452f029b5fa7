// The host's end of --target: one command, run on a device, with the files that it needs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "suite/remote/target.hpp"

namespace hone::internal {

class RemoteCommand {
 public:
  // Each gives the file's name on the device. In all that the command prints, `path` replaces it.
  std::string carry(const std::string& path, std::string bytes);
  std::string bring_back(const std::string& path);

  // `bundle` is empty for the one built for the device. The code is the command's exit status, with
  // no message, if it ran to its end.
  Status run(const Target& target, const std::string& bundle);

  std::vector<std::string> arguments;
  std::function<Status(std::string rows)> on_rows;  // Takes what Store::take_changes() gave.
  bool prints_json = false;

  std::string last_words;  // Of the command's standard error.

 private:
  struct File {
    std::string name;
    std::string path;
    std::string bytes;
    bool comes_back = false;
  };

  std::string script(const std::string& bundle_hash, bool has_launcher) const;
  Status listen(std::istream& stream, int& exit_status) const;
  std::string with_paths(std::string text, bool is_json) const;

  std::vector<File> files_;
};

}  // namespace hone::internal
