#include "suite/remote/target.hpp"

#include <algorithm>
#include <filesystem>

#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/files/process.hpp"

namespace hone::internal {
namespace {

constexpr std::size_t kSchemeLength = 6;

// Gives its output.
Result<std::string> succeed(const Target& target, Process process) {
  const Result<int> status = process.run();
  if (status && *status == 0) return process.output;
  return unavailable("{}: {}", target.url,
                     !status ? status.status().message()
                     : process.last_words.empty()
                         ? fmt::format("{} gave status {}", process.command[0], *status)
                         : process.last_words);
}

}  // namespace

Result<Target> Target::parse(const std::string& url) {
  const std::string scheme = lower_case(url.substr(0, kSchemeLength));
  std::string name = url.substr(scheme.size());
  if (name.ends_with('/')) name.pop_back();
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_.:@[]%").find(c) != std::string_view::npos;
  };
  if ((scheme != "ssh://" && scheme != "adb://") || name.empty() || name[0] == '-' ||
      name.find("@-") != std::string::npos || !std::ranges::all_of(name, is_allowed)) {
    return bad_input("{} is not ssh://[USER@]HOST[:PORT] or adb://SERIAL", quote(url));
  }
  return Target{scheme + name, scheme == "adb://"};
}

std::string Target::unit() const {
  const std::size_t at = is_adb ? std::string::npos : url.rfind('@');
  return url.substr(at != std::string::npos ? at + 1 : kSchemeLength);
}

std::vector<std::string> Target::shell(const std::string& script) const {
  // With a command, neither gives it a terminal, so the output's bytes arrive as they are.
  if (is_adb) return {"adb", "-s", unit(), "shell", script};
  // A login shell need not be POSIX. A device that goes quiet is given up in half a minute.
  return {"ssh",
          "-T",
          "-oBatchMode=yes",
          "-oConnectTimeout=15",
          "-oServerAliveInterval=10",
          "-oServerAliveCountMax=3",
          "--",
          url,
          "sh -c " + shell_quote(script)};
}

Result<Target::Facts> Target::probe() const {
  const std::string script = fmt::format(
      R"(d="{}/hone"; mkdir -p "$d/bundles" "$d/jobs" && cd "$d" && echo && echo hone-facts && uname -m && pwd && ls bundles)",
      is_adb ? "${TMPDIR:-/data/local/tmp}" : "${XDG_CACHE_HOME:-$HOME/.cache}");
  HONE_ASSIGN(const std::string output, succeed(*this, {shell(script)}));
  // A login script may have printed first.
  const std::vector<std::string_view> lines = split(output, '\n');
  const auto start = std::ranges::find(lines, "hone-facts");
  if (lines.end() - start < 3) {
    return unavailable("{}: its shell answered {}{}", url, quote(output),
                       is_adb ? "; hone needs Android 9 (API 28) or later" : "");
  }
  Facts facts{std::string(start[1]), std::string(start[2])};
  for (auto line = start + 3; line != lines.end(); ++line) facts.bundles.emplace(*line);
  return facts;
}

Status Target::push(const std::string& folder, const std::string& into) const {
  if (is_adb) return succeed(*this, {{"adb", "-s", unit(), "push", folder, into}}).status();
  const std::filesystem::path path = folder;
  // A device's clock may be behind, and BusyBox's tar can't ignore dates, so they are all old.
  const std::string archive = folder + ".tar";
  HONE_TRY(succeed(*this, {{"tar", "-cf", archive, "--mtime=@86400", "-C", path.parent_path(),
                            path.filename()}})
               .status());
  return succeed(*this, {shell("tar -xof - -C " + shell_quote(into)), archive}).status();
}

}  // namespace hone::internal
