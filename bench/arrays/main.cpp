// Expressions and reductions, beside hand-written kernels, Boost.Compute and CUB.
#include "cases.hpp"

int main(int argc, char** argv) {
  add_elementwise_cases();
  add_reduction_cases();
  add_solver_cases();
  return bench::main(argc, argv);
}
