#include "suite/remote/remote_command.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <istream>
#include <optional>

#include "kernels/core/files.hpp"
#include "kernels/core/temporary_folder.hpp"
#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/files/process.hpp"
#include "suite/remote/bundle.hpp"
#include "suite/remote/relay.hpp"

namespace hone::internal {
namespace {

// It runs in the job's folder, which goes when it ends. The four bundles last used are kept.
constexpr const char* kScript = R"sh(cd "${{0%/*}}" || exit
job=$PWD
trap 'rm -rf "$job"' EXIT
trap 'exit 1' HUP PIPE TERM
bundles=${{job%/*/*}}/bundles
bundle=$bundles/{hash}
if [ ! -d "$bundle" ]; then chmod -R u+x bundle && mv bundle "$bundle" || exit; fi
touch "$bundle" .
ls -t "$bundles" | tail -n +5 | while read -r old; do [ "$old" = {hash} ] || rm -rf "$bundles/$old"; done
find .. -maxdepth 1 -name 'job-*' -mtime +14 -exec rm -rf {{}} + 2>/dev/null
printf '%sbegin 0\n' {mark}
{shell}"$bundle/hone" {arguments} </dev/null
status=$?
for file in {returning}; do
  if [ -f $file ]; then printf '%s%s %d\n' {mark} $file $(wc -c <$file); cat $file; fi
done
printf '%sexit %d\n' {mark} $status
)sh";

}  // namespace

std::string RemoteCommand::carry(const std::string& path, std::string bytes) {
  files_.push_back({fmt::format("carried-{}-file", files_.size()), path, std::move(bytes)});
  return files_.back().name;
}

std::string RemoteCommand::bring_back(const std::string& path) {
  std::string name = carry(path, "");
  files_.back().comes_back = true;
  return name;
}

std::string RemoteCommand::script(const std::string& bundle_hash, bool has_launcher) const {
  std::vector<std::string> words(arguments.size());
  std::ranges::transform(arguments, words.begin(), shell_quote);
  std::string returning = "nothing";
  for (const File& file : files_) returning += file.comes_back ? " " + file.name : "";
  return fmt::format(fmt::runtime(kScript), fmt::arg("hash", bundle_hash),
                     fmt::arg("shell", has_launcher ? "sh " : ""),
                     fmt::arg("arguments", join(words, " ")), fmt::arg("returning", returning),
                     fmt::arg("mark", shell_quote(kFrameMark)));
}

std::string RemoteCommand::with_paths(std::string text, bool is_json) const {
  for (const File& file : files_) {
    const std::string quoted = Json(file.path).text();
    boost::replace_all(text, file.name, is_json ? quoted.substr(1, quoted.size() - 2) : file.path);
  }
  return text;
}

Status RemoteCommand::listen(std::istream& stream, int& exit_status) const {
  bool has_begun = false;  // A login script may print first.
  for (std::string line; std::getline(stream, line) && !stream.eof();) {
    const std::size_t mark = line.find(kFrameMark);
    if (has_begun)
      print(
          with_paths(mark == std::string::npos ? line + '\n' : line.substr(0, mark), prints_json));
    HONE_TRY(flush_results());
    if (mark == std::string::npos) continue;
    const std::vector<std::string_view> words =
        split(std::string_view(line).substr(mark + kFrameMark.size()), ' ');
    const Index number = parse_integer(words.back()).value_or(-1);
    if (number < 0) return failure("the device sent {}", quote(line));
    has_begun = true;
    if (words[0] == "exit") exit_status = static_cast<int>(number);
    if (words[0] == "exit" || words[0] == "begin") continue;
    std::string bytes(number, '\0');
    if (!stream.read(bytes.data(), number)) break;
    const auto file = std::ranges::find(files_, words[0], &File::name);
    if (file != files_.end() && file->comes_back) {
      HONE_TRY(write_output(file->path, bytes));
    } else if (words[0] == "rows" && on_rows) {
      HONE_TRY(on_rows(std::move(bytes)));
    }
  }
  return {};
}

Status RemoteCommand::run(const Target& target, const std::string& bundle_path) {
  std::optional<Bundle> bundle;
  if (!bundle_path.empty()) {
    HONE_ASSIGN(bundle, Bundle::open(bundle_path));
  }
  HONE_ASSIGN(const Target::Facts facts, target.probe());
  if (!bundle) {
    HONE_ASSIGN(bundle, Bundle::built_for(facts.architecture));
  }

  TemporaryFolder temporary;
  HONE_ASSIGN(const std::string root, temporary.path());
  const std::string name =
      fmt::format("job-{}-{}", timestamp_now(), root.substr(root.rfind('-') + 1));
  const std::string folder = root + "/" + name;
  std::filesystem::create_directory(folder);
  if (!facts.bundles.contains(bundle->hash)) bundle->copy_to(folder + "/bundle");
  for (const File& file : files_) {
    if (!file.comes_back) HONE_TRY(write_output(folder + "/" + file.name, file.bytes));
  }
  // The user's words are in this file alone, so no other shell sees them.
  HONE_TRY(write_output(folder + "/run", script(bundle->hash, bundle->has_launcher)));
  HONE_TRY(target.push(folder, facts.folder + "/jobs"));

  int exit_status = -1;
  Process process{
      .command = target.shell("sh " + shell_quote(facts.folder + "/jobs/" + name + "/run")),
      .read_output = [&](std::istream& stream) { return listen(stream, exit_status); },
      .on_error_line = [&](const std::string& line) { note(with_paths(line, false)); }};
  HONE_TRY(process.run().status());
  last_words = with_paths(process.last_words, false);
  if (exit_status < 0) {
    return unavailable("{}: the connection was lost{}", target.url,
                       on_rows ? "; what was measured is kept" : "");
  }
  if (exit_status <= static_cast<int>(Code::unavailable))
    return {static_cast<Code>(exit_status), ""};
  return failure("{}: hone ended there with status {}", target.url, exit_status);
}

}  // namespace hone::internal
