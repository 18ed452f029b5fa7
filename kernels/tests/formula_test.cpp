#include "kernels/custom/formula.hpp"

#include <array>

#include "kernels/tests/expect.hpp"

using namespace hone;
using namespace hone::internal;
using custom::Formula;

namespace {

Result<Formula> formula_of(const std::string& text) {
  return Formula::parse(text, std::array<std::string, 3>{"A", "B", "ORDER"});
}

std::array<double, 3> formula_values() { return {7, 2, Formula::number_of("rows")}; }

}  // namespace

BOOST_AUTO_TEST_CASE(a_formula_reads_as_in_c_or_python) {
  for (const auto& [text, value] : {std::pair{"A + B * 3 - 1", 12.0},
                                    {"A - B - 1", 4},
                                    {"A / B", 3.5},
                                    {"A // B + A % B", 4},
                                    {"-B ** 2", -4},
                                    {"B ** B ** 3", 256},
                                    {"ceil(A / B) * min(A, B, 5)", 8},
                                    {"1 < A < 5", 0},
                                    {"not A == B and B > 1", 1},
                                    {"!A || B >= 2 && A != 7", 0},
                                    {"A > 9 ? 1 : B > 1 ? 2 : 3", 2},
                                    {"ORDER == 'rows' and ORDER != \"columns\"", 1}}) {
    BOOST_TEST(must(formula_of(text))(formula_values()) == value, text);
  }
}

BOOST_AUTO_TEST_CASE(a_formula_with_no_whole_value_is_refused) {
  BOOST_TEST(!must(formula_of("A % 0 == 0")).holds(formula_values()));
  for (const char* text : {"A / B", "A / 0", "B - A", "A ** 99"}) {
    expect_error(must(formula_of(text)).whole(formula_values()).status(), Code::bad_input, text);
  }
  for (const auto& [text, words] : {std::pair{"A +", "ends too soon"},
                                    {"A B", "follows its end"},
                                    {"log(A)", "not one of"},
                                    {"C", "A, B, ORDER"},
                                    {"'rows", "not closed"}}) {
    expect_error(formula_of(text).status(), Code::bad_input, words);
  }
  BOOST_TEST(!formula_of(std::string(100'000, '(')).ok());
}
