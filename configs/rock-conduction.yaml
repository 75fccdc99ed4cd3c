# yaml-language-server: $schema=schema.json
# The formation factor of rock-saturated.yaml. Brine conducts, here in S/m, and quartz does not.
mesh:
  generate: {shape: sphere, size: [32, 32, 32], radius: 0.6}
  voxels: whole
materials:
  - {labels: 0, name: brine, bulk: 2.5, shear: 0, density: 1.03, conductivity: 5}
  - {labels: 1, name: quartz, bulk: 37, shear: 44, density: 2.65, conductivity: 0}
analysis:
  type: conduction
