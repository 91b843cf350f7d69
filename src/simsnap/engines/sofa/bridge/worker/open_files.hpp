// The files that a scene keeps open. The kernel holds their positions, so the heap does not.
#pragma once

#include <sys/types.h>

#include <vector>

namespace simsnap {

// From now on, a file that the scene opens for writing is not touched.
void discard_output();

class OpenFiles {
 public:
  using Positions = std::vector<off_t>;

  // Those open now are the worker's own.
  OpenFiles();
  // Those opened since are the scene's.
  void adopt();

  // Whether the scene has opened or closed no file since.
  bool unchanged(int ignored) const;
  Positions positions() const;
  // Rewinds the files that are read. Output goes on where it is.
  void seek(const Positions& positions) const;
  // In a fork: stops sharing positions with the parent, and discards output.
  void detach() const;

 private:
  struct File {
    int descriptor;
    ino_t inode;
    bool input;
  };

  std::vector<int> open_;
  std::vector<File> files_;
};

}  // namespace simsnap
