// What cutting changes: the tables of neighbours, whose order depends on the cuts so far, the
// maps between topologies, and the place in a script of cuts.
#include <sofa/component/topology/container/dynamic/HexahedronSetTopologyContainer.h>
#include <sofa/component/topology/container/dynamic/TetrahedronSetTopologyContainer.h>
#include <sofa/component/topology/mapping/Tetra2TriangleTopologicalMapping.h>
#include <sofa/component/topology/utility/TopologicalChangeProcessor.h>

#include "hooks.hpp"

namespace simsnap {
namespace {

using namespace sofa::component::topology::container::dynamic;
using sofa::Index;
using sofa::component::topology::mapping::Tetra2TriangleTopologicalMapping;
using sofa::component::topology::utility::TopologicalChangeProcessor;
using sofa::core::topology::BaseMeshTopology;
using sofa::core::topology::TopologicalMapping;

void archive_neighbours(Base& object, Archive& archive) {
  when<PointSetTopologyContainer>(
      object, [&](auto& mesh) { archive.value("points dirty", mesh.m_pointTopologyDirty); });
  when<EdgeSetTopologyContainer>(object, [&](auto& mesh) {
    archive.value("edges dirty", mesh.m_edgeTopologyDirty);
    archive.rows("edges around vertex", mesh.m_edgesAroundVertex);
  });
  when<TriangleSetTopologyContainer>(object, [&](auto& mesh) {
    archive.value("triangles dirty", mesh.m_triangleTopologyDirty);
    archive.list<Index>("edges in triangle", mesh.m_edgesInTriangle);
    archive.rows("triangles around vertex", mesh.m_trianglesAroundVertex);
    archive.rows("triangles around edge", mesh.m_trianglesAroundEdge);
    archive.list("triangles on border", mesh.m_trianglesOnBorder);
    archive.list("edges on border", mesh.m_edgesOnBorder);
    archive.list("points on border", mesh.m_pointsOnBorder);
  });
  when<QuadSetTopologyContainer>(object, [&](auto& mesh) {
    archive.value("quads dirty", mesh.m_quadTopologyDirty);
    archive.list<Index>("edges in quad", mesh.m_edgesInQuad);
    archive.rows("quads around vertex", mesh.m_quadsAroundVertex);
    archive.rows("quads around edge", mesh.m_quadsAroundEdge);
  });
  when<TetrahedronSetTopologyContainer>(object, [&](auto& mesh) {
    archive.value("tetrahedra dirty", mesh.m_tetrahedronTopologyDirty);
    archive.list<Index>("edges in tetrahedron", mesh.m_edgesInTetrahedron);
    archive.list<Index>("triangles in tetrahedron", mesh.m_trianglesInTetrahedron);
    archive.rows("tetrahedra around vertex", mesh.m_tetrahedraAroundVertex);
    archive.rows("tetrahedra around edge", mesh.m_tetrahedraAroundEdge);
    archive.rows("tetrahedra around triangle", mesh.m_tetrahedraAroundTriangle);
    archive.list("removed tetrahedra", mesh.m_removedTetraIndex);
  });
  when<HexahedronSetTopologyContainer>(object, [&](auto& mesh) {
    archive.value("hexahedra dirty", mesh.m_hexahedronTopologyDirty);
    archive.list<Index>("edges in hexahedron", mesh.m_edgesInHexahedron);
    archive.list<Index>("quads in hexahedron", mesh.m_quadsInHexahedron);
    archive.rows("hexahedra around vertex", mesh.m_hexahedraAroundVertex);
    archive.rows("hexahedra around edge", mesh.m_hexahedraAroundEdge);
    archive.rows("hexahedra around quad", mesh.m_hexahedraAroundQuad);
  });
}

void archive_mapping(TopologicalMapping& mapping, Archive& archive) {
  std::vector<Index> sources = mapping.Loc2GlobDataVec.m_value.getValue();
  archive.cover(mapping.Loc2GlobDataVec);
  archive.list("input of output", sources);
  if (archive.loading())
    mapping.Loc2GlobDataVec.m_value.beginEdit()->assign(sources.begin(), sources.end());
  archive.table("output of input", mapping.Glob2LocMap);
  std::vector<Index> inputs;
  std::vector<sofa::type::vector<Index>> outputs;
  for (const auto& [input, list] : mapping.In2OutMap) {
    inputs.push_back(input);
    outputs.push_back(list);
  }
  archive.cover(mapping.In2OutMap);
  archive.list("split inputs", inputs);
  archive.rows("split outputs", outputs);
  if (!archive.loading()) return;
  Archive::require(inputs.size() == outputs.size(), "split inputs");
  mapping.In2OutMap.clear();
  for (size_t i = 0; i < inputs.size(); ++i) mapping.In2OutMap[inputs[i]] = outputs[i];
}

void archive_script(TopologicalChangeProcessor& script, Archive& archive) {
  archive.value("next time", script.nextTime);
  archive.value("last time", script.lastTime);
  archive.value("loop time", script.loopTime);
  archive_place(script.infile, archive);
}

// A Data that follows a topology. Its own members lie alike for every vector type.
void archive_followers(Base& object, Archive& archive) {
  using Follower = sofa::core::topology::TopologySubsetData<Index, sofa::type::vector<Index>>;
  for (BaseData* data : object.getDataFields()) {
    std::string_view type = typeid(*data).name();
    bool is_subset = type.starts_with("N4sofa4core8topology18TopologySubsetDataI") ||
                     type == "N4sofa4core8topology21TopologySubsetIndicesE";
    if (!is_subset && !type.starts_with("N4sofa4core8topology12TopologyDataI")) continue;
    auto& follower = *static_cast<Follower*>(data);
    archive.value(data->getName() + " last index", follower.m_lastElementIndex);
    if (is_subset) archive.list(data->getName() + " elements", follower.m_map2Elements);
  }
}

}  // namespace

void archive_topology(Base& object, Archive& archive) {
  when<BaseMeshTopology>(object, [&](auto& mesh) {
    // Not loaded here: it tells the adapter of a cut, and a mismatch shows one that no hook undid.
    int revision = mesh.getRevision();
    archive.value("revision", revision);
  });
  archive_neighbours(object, archive);
  archive_followers(object, archive);
  when<TopologicalMapping>(object, [&](auto& mapping) { archive_mapping(mapping, archive); });
  when<Tetra2TriangleTopologicalMapping>(
      object, [&](auto& mapping) { archive.list("added triangles", mapping.addedTriangleIndex); });
  when<TopologicalChangeProcessor>(object, [&](auto& script) { archive_script(script, archive); });
}

// Each cut moves the later ones of a script to the triangles that are then there.
void archive_incisions(Base& object, Archive& archive) {
  when<TopologicalChangeProcessor>(object, [&](auto& script) {
    auto& all = script.triangleIncisionInformation;
    std::vector<SReal> times;
    std::vector<sofa::type::vector<Index>> triangles;
    std::vector<sofa::type::vector<sofa::type::Vec3>> weights, points;
    for (const auto& each : all) {
      times.push_back(each.timeToIncise);
      triangles.push_back(each.triangleIndices);
      weights.push_back(each.barycentricCoordinates);
      points.push_back(each.coordinates);
    }
    archive.cover(all, script.linesAboutIncision, script.errorTrianglesIndices);
    if (!archive.wants("incision times", !all.empty())) {
      if (archive.loading()) all.clear();
      return;
    }
    archive.list("incision times", times);
    archive.rows("incision triangles", triangles);
    archive.rows<SReal>("incision weights", weights);
    archive.rows<SReal>("incision points", points);
    if (!archive.loading()) return;
    for (size_t size : {triangles.size(), weights.size(), points.size()})
      Archive::require(size == times.size(), "incision times");
    all.resize(times.size());
    for (size_t i = 0; i < all.size(); ++i) {
      all[i].timeToIncise = times[i];
      all[i].triangleIndices = triangles[i];
      all[i].barycentricCoordinates = weights[i];
      all[i].coordinates = points[i];
    }
  });
}

}  // namespace simsnap
