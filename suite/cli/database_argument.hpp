// --db, for the commands that only read choices.
#pragma once

#include <string>
#include <vector>

#include "results/choices.hpp"
#include "suite/cli/command.hpp"

namespace hone::internal {

struct DatabaseArgument {
  std::vector<std::string> paths;

  Option option() {
    return {"--db",
            "FILE",
            "Use the choices in this database; of several, the later wins",
            &paths,
            false,
            false,
            Forwarding::choices};
  }

  // The layers for lookup(). None without --db.
  Result<std::vector<Choices>> open() const {
    std::vector<Choices> layers;
    for (const std::string& path : paths) {
      HONE_ASSIGN(layers.emplace_back(), Choices::open(path));
    }
    return layers;
  }
};

}  // namespace hone::internal
