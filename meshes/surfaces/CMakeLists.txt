if(stl IN_LIST omitted_formats)
  feconv_library(surfaces omitted.cpp)
else()
  feconv_library(surfaces clearance.cpp fragments.cpp gaps.cpp part.cpp patches.cpp sample_solid.cpp shells.cpp solid.cpp
    stl_file.cpp surface.cpp triangle_tree.cpp share_row.cpp)
  feconv_import(assimp assimp/Importer.hpp . assimp)
  # Debian 12 and Ubuntu 22.04 have only version 3.
  find_path(embree4_INCLUDE_DIR embree4/rtcore.h)
  set(embree_version 3)
  if(embree4_INCLUDE_DIR)
    set(embree_version 4)
  endif()
  feconv_import(embree embree${embree_version}/rtcore.h . embree${embree_version})
  target_compile_definitions(feconv_surfaces PRIVATE FECONV_EMBREE=${embree_version})
  target_link_libraries(feconv_surfaces PRIVATE feconv::assimp feconv::embree Eigen3::Eigen)
endif()
# This uses the readers' helpers, and source.cpp, which is built with them, uses this.
target_link_libraries(feconv_surfaces PUBLIC feconv::readers)
target_link_libraries(feconv_readers PRIVATE feconv::surfaces)
