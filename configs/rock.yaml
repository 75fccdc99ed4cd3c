# yaml-language-server: $schema=schema.json
# Wave speeds of a sandstone: cemented quartz grains, dry. GPa and g/cm³ give km/s.
mesh:
  generate: {shape: sphere, size: [32, 32, 32], radius: 0.6}
  voxels: whole  # As in a scan, and as the brine of rock-saturated.yaml needs.
materials:
  - {labels: 0, name: pores, void: true}
  - {labels: 1, name: quartz, bulk: 37, shear: 44, density: 2.65}
analysis:
  type: homogenization
