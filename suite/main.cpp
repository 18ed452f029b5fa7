#include "suite/commands/commands.hpp"

int main(int argc, char** argv) {
  return hone::internal::run_hone(hone::internal::builtin_variants(), argc, argv);
}
