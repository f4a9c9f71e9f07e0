// The time to compile and link a program, header-only and with the compiled core, beside one on bare opencl.hpp.
#include <cstdlib>
#include <string>

#include "harness.hpp"

namespace {

// NOLINTNEXTLINE(bugprone-command-processor): the commands are the build's own
bool succeeds(const std::string& command) { return std::system(command.c_str()) == 0; }

void add_program(bench::Comparison& c, const std::string& name, const std::string& source, const std::string& flags) {
  const std::string program = "'" OUTPUT_DIR "/" + name + "'";
  const std::string command = "'" COMPILER "' -std=c++17 -I'" SOURCE_DIR "/include' '" SOURCE_DIR "/" + source + "' " +
                              flags + " -lOpenCL -o " + program;
  const auto compile = [command] {
    if (!succeeds(command)) throw std::runtime_error(command);
  };
  c.add(name, compile, [program] { return succeeds(program + " </dev/null >/dev/null"); });
}

void compare(const std::string& name, const std::string& source, const std::string& level) {
  bench::add(name + level, [source, level](bench::Comparison& c) {
    add_program(c, "header-only", source, level);
    add_program(c, "compiled", source, level + " -DCLEAT_COMPILED '" CORE "'");
    add_program(c, "opencl.hpp", "bench/compile_time/bare_vector_add.cpp", level);
    c.run(3);
    const auto times = [&](size_t i) { return std::to_string(c.seconds(i) / c.seconds(2)).substr(0, 4); };
    c.note("cleat takes " + times(0) + "x the time header-only, and " + times(1) + "x with the compiled core");
  });
}

}  // namespace

int main(int argc, char** argv) {
  for (const char* level : {"-O2", "-O0"}) {
    compare("vector_add", "examples/vector_add.cpp", level);
    compare("mixed", "bench/compile_time/mixed.cpp", level);
  }
  return bench::main(argc, argv);
}
