// Takes the place of this folder where FECONV_OMIT_FORMATS has `stl`.
#include "meshes/readers/text.hpp"
#include "meshes/surfaces/part.hpp"

namespace feconv {

StlPart read_part(const MeshSource& source) {
  refuse(
      "{}: this feconv was built without STL parts. Build it with Assimp and Embree, and without stl in "
      "FECONV_OMIT_FORMATS.",
      source.file.string());
}

}  // namespace feconv
