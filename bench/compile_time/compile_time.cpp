// The time to compile and link examples/vector_add.cpp, beside its twin on bare opencl.hpp.
#include <cstdlib>
#include <string>

#include "harness.hpp"

namespace {

// NOLINTNEXTLINE(bugprone-command-processor): the commands are the build's own
bool succeeds(const std::string& command) { return std::system(command.c_str()) == 0; }

void add_program(bench::Comparison& c, const std::string& name, const std::string& source, const std::string& level) {
  const std::string program = "'" OUTPUT_DIR "/" + name + "'";
  const std::string command = "'" COMPILER "' -std=c++17 " + level + " -I'" SOURCE_DIR "/include' '" SOURCE_DIR "/" +
                              source + "' -lOpenCL -o " + program;
  const auto compile = [command] {
    if (!succeeds(command)) throw std::runtime_error(command);
  };
  c.add(name, compile, [program] { return succeeds(program + " </dev/null >/dev/null"); });
}

}  // namespace

int main(int argc, char** argv) {
  for (const std::string level : {"-O2", "-O0"}) {
    bench::add("vector_add" + level, [level](bench::Comparison& c) {
      add_program(c, "cleat", "examples/vector_add.cpp", level);
      add_program(c, "opencl.hpp", "bench/compile_time/bare_vector_add.cpp", level);
      c.run(3);
      c.note("cleat takes " + std::to_string(c.seconds(0) / c.seconds(1)).substr(0, 4) + "x the time");
    });
  }
  return bench::main(argc, argv);
}
