// Compiled functions: their kernels, their replay, and their planning.
#include "cases.hpp"

int main(int argc, char** argv) {
  add_row_cases();
  add_plan_cases();
  return bench::main(argc, argv);
}
