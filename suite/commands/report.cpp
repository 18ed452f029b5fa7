#include <filesystem>

#include "kernels/core/files.hpp"
#include "reports/output.hpp"
#include "reports/page.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/compare_options.hpp"

namespace hone::internal {
namespace {

class ReportCommand final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options{
        {"--db", "FILE", "A database of runs, or of choices alone", &database_, true},
        {"--out", "DIR", "Where index.html goes; it is made if need be", &folder_, true},
        json_option(json_)};
    comparing_.declare(options);
    return options;
  }

  // A regression is the page's news, and no failure of this command.
  Status run() override {
    HONE_ASSIGN(Store store, Store::open(database_, Store::Access::read));
    HONE_ASSIGN(const Judgement judgement, comparing_.judge(store));
    const auto& [history, comparison] = judgement;
    HONE_ASSIGN(const std::string page, reports::render_page(store, history, comparison));
    const std::string path = std::filesystem::path(folder_) / "index.html";
    if (is_same_file(path, database_)) return bad_input("{} is the database", path);
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) return bad_input("--out {}: {}", folder_, error.message());
    HONE_TRY(write_output(path, page));
    if (json_) {
      Json::object({{"out", path}, {"headline", comparison.headline()}}).print();
    } else {
      note(fmt::format("wrote {} ({})", path, format_bytes(std::ssize(page))));
    }
    return {};
  }

 private:
  std::string database_;
  std::string folder_;
  bool json_ = false;
  CompareArguments comparing_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace hone::internal
