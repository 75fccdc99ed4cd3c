include(materials.cmake)
include(engine.cmake)
include(analyses.cmake)
