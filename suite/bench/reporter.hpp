// One of Google Benchmark's reporters, with what hone changes in its output.
#pragma once

#include <benchmark/benchmark.h>

#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "suite/bench/harness.hpp"

namespace hone::internal {

class Reporter final : public benchmark::BenchmarkReporter {
 public:
  // For the terminal, in the format and colours that the library's flags ask for.
  static Reporter for_display(const std::string& format) {
    return {benchmark::CreateDefaultDisplayReporter(), format, std::cout, std::cerr};
  }

  static Reporter into(std::ostream& stream, const std::string& format) {
    return {make(format), format, stream, stream};
  }

  // Debian builds the library with its assertions on, so it warns that "timings may be affected".
  // hone's are not: it reads its own clock round batches that call nothing in the library.
  bool ReportContext(const Context& context) override {
    std::stringstream text;
    inner_->SetErrorStream(&text);
    const bool goes_on = inner_->ReportContext(context);
    inner_->SetErrorStream(notes_);
    for (std::string line; std::getline(text, line);) {
      if (line.find("Library was built as DEBUG") == std::string::npos) *notes_ << line << '\n';
    }
    return goes_on;
  }

  // CSV takes its columns from the first rows that it is given, and aborts at a later one with
  // another counter. So it is given them all at once.
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const auto twin = twins.find(run.run_name.function_name);
      if (twin == twins.end()) continue;
      Run& copy = held_.emplace_back(run);
      copy.run_name.function_name = twin->second->name;
      copy.report_label = twin->second->label;
      copy.family_index += kTwinFamilies;
    }
    held_.insert(held_.end(), runs.begin(), runs.end());
    if (!is_csv_) pass_on();
  }

  void Finalize() override {
    if (is_csv_) pass_on();
    inner_->Finalize();
  }

  std::map<std::string, const Twin*> twins;  // By the names of the benchmarks that run.

 private:
  static constexpr Index kTwinFamilies = 1'000'000;  // compare.py groups rows by their family.

  Reporter(BenchmarkReporter* inner, const std::string& format, std::ostream& results,
           std::ostream& notes)
      : inner_(inner), is_csv_(format == "csv"), notes_(&notes) {
    inner_->SetOutputStream(&results);
  }

  static BenchmarkReporter* make(const std::string& format) {
    if (format == "json") return new benchmark::JSONReporter;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    if (format == "csv") return new benchmark::CSVReporter;
#pragma GCC diagnostic pop
    return new benchmark::ConsoleReporter(benchmark::ConsoleReporter::OO_None);
  }

  void pass_on() {
    // A count that a flag gave is no part of a benchmark's name.
    for (Run& run : held_) {
      if (benchmark_flags().iterations > 0) run.run_name.iterations.clear();
    }
    inner_->ReportRuns(held_);
    held_.clear();
  }

  std::unique_ptr<BenchmarkReporter> inner_;
  bool is_csv_;
  std::ostream* notes_;
  std::vector<Run> held_;
};

}  // namespace hone::internal
