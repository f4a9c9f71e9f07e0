// What the command needs from the operating system. host_posix.cpp and host_windows.cpp implement it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tool {

/// The command line in UTF-8, without the program's name, in the order that CLI11 takes it.
std::vector<std::string> arguments_in_reverse(int argc, char** argv);

/// Removes the variable when there is no value.
void set_variable(const char* name, const std::optional<std::string>& value);

#ifdef _WIN32
inline constexpr char null_file[] = "NUL";
#else
inline constexpr char null_file[] = "/dev/null";
#endif

struct ChildResult {
  int status = 0;
  std::string accident;  // such as "crashed (Segmentation fault)", or empty if the child exited by itself in time
  std::string out, err;

  bool succeeded() const { return accident.empty() && status == 0; }
};

/// Runs this program again with other arguments and no input.
ChildResult run_self(const std::vector<std::string>& arguments, double timeout_seconds);

/// An entry in the loader's list of drivers.
struct Registration {
  std::string place;    // an .icd file, a variable or a registry key
  std::string library;  // as the loader reads it
  std::string problem;  // why the entry cannot be read, if so
};

struct Registry {
  std::string place;  // where the loader looks
  std::vector<Registration> entries;
  bool can_be_overridden = false;  // by variables, so that a child can be shown one driver alone
};

Registry registered_drivers();

struct LoadResult {
  std::string error;  // the system's words, or empty if the library loaded
  bool is_driver = false;
};

/// Loads a library into this process for good.
LoadResult load_library(const std::string& name);

/// A graphics card that the operating system knows of.
struct Card {
  unsigned vendor;  // the PCI id
  std::string evidence;
};

std::vector<Card> installed_cards(const std::string& root);

/// A device file that this user cannot open.
struct LockedNode {
  unsigned vendor;  // 0 if it is not known
  std::string path, group, error;
};

std::vector<LockedNode> locked_nodes(const std::string& root);

inline constexpr unsigned pci_nvidia = 0x10DE, pci_amd = 0x1002, pci_intel = 0x8086, pci_arm = 0x13B5;

}  // namespace tool
