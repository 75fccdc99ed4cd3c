# yaml-language-server: $schema=schema.json
# Wave speeds of a sandstone: cemented quartz grains, dry. GPa and g/cm³ give km/s.
mesh:
  generate: {shape: sphere, size: [32, 32, 32], radius: 0.6}
materials:
  - {labels: 0, name: pores, void: true}
  - {labels: 1, name: quartz, bulk: 37, shear: 44, density: 2.65}
analysis:
  type: homogenization
