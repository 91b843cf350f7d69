// The place in the files that a scene reads, and the schedules and numbering of those it writes.
#include <sofa/component/io/mesh/MeshVTKLoader.h>
#include <sofa/component/io/mesh/VTKExporter.h>
#include <sofa/component/playback/CompareState.h>
#include <sofa/component/playback/ReadState.h>
#include <sofa/component/playback/WriteState.h>

#include <fstream>

#include "hooks.hpp"

namespace simsnap {
namespace {

using sofa::component::playback::ReadState;
using sofa::component::playback::WriteState;

#if SOFA_COMPONENT_PLAYBACK_HAVE_ZLIB
void archive_compressed_place(gzFile& file, Archive& archive) {
  if (!file) return;
  std::array<int64_t, 2> place{gztell(file), gzeof(file)};
  archive.cover(file);
  archive.value<int64_t>("place in file", place);
  if (!archive.loading()) return;
  gzrewind(file);
  gzseek(file, place[0], SEEK_SET);
  if (place[1]) gzgetc(file);  // Only a read past the end sets the flag.
}
#endif

void archive_reader(ReadState& reader, Archive& archive) {
  archive.value("next time", reader.nextTime);
  archive.value("last time", reader.lastTime);
  archive.value("loop time", reader.loopTime);
  archive_place(reader.infile, archive);
#if SOFA_COMPONENT_PLAYBACK_HAVE_ZLIB
  archive_compressed_place(reader.gzfile, archive);
#endif
}

void archive_writer(WriteState& writer, Archive& archive) {
  archive.value("next export", writer.nextIteration);
  archive.value("last time", writer.lastTime);
  archive.value("has exported", writer.firstExport);
  archive.value("has stopped", writer.kineticEnergyThresholdReached);
  archive.value("next energy test", writer.timeToTestEnergyIncrease);
  archive.value("kinetic energy", writer.savedKineticEnergy);
  archive.cover(writer.outfile);
#if SOFA_COMPONENT_PLAYBACK_HAVE_ZLIB
  archive.cover(writer.gzfile);
#endif
}

}  // namespace

void archive_place(std::ifstream*& file, Archive& archive) {
  if (!file) return;
  std::array<int64_t, 2> place{file->rdbuf()->pubseekoff(0, std::ios::cur), file->rdstate()};
  archive.cover(file);
  archive.value<int64_t>("place in file", place);
  if (!archive.loading()) return;
  file->rdbuf()->pubseekpos(place[0]);
  file->clear(std::ios::iostate(place[1]));
}

void archive_files(Base& object, Archive& archive) {
  when<ReadState>(object, [&](auto& reader) { archive_reader(reader, archive); });
  when<WriteState>(object, [&](auto& writer) { archive_writer(writer, archive); });
  when<sofa::simulation::BaseSimulationExporter>(
      object, [&](auto& exporter) { archive.value("steps counted", exporter.m_stepCounter); });
  when<sofa::component::io::mesh::VTKExporter>(object, [&](auto& exporter) {
    archive.value("files written", exporter.nbFiles);
    archive.cover(exporter.m_outfile);
  });
  // It deletes its reader and keeps the pointer, which then leads to whatever takes that memory.
  when<sofa::component::io::mesh::MeshVTKLoader>(
      object, [&](auto& loader) { archive.cover(loader.reader); });
}

void archive_comparisons(Base& object, Archive& archive) {
  when<sofa::component::playback::CompareState>(object, [&](auto& each) {
    archive.value("position error", each.totalError_X);
    archive.value("position error per point", each.dofError_X);
    archive.value("velocity error", each.totalError_V);
    archive.value("velocity error per point", each.dofError_V);
    // Only drawing reads these, or reads ahead.
    archive.cover(each.last_time, each.last_X, each.last_V);
  });
}

}  // namespace simsnap
