# yaml-language-server: $schema=schema.json
# Stiffness and thermal expansion of carbon fibres along x in epoxy. Units: GPa, 1/K.
mesh:
  generate: {shape: fibres, size: [4, 64, 64], axis: x, count: 8, seed: 1, volume_fraction: 0.4}
materials:
  - {labels: 0, name: epoxy, young: 3.5, poisson: 0.35, expansion: 60e-6}
  - labels: 1
    name: carbon
    young: [230, 15, 15]
    poisson: {xy: 0.2, xz: 0.2, yz: 0.25}
    shear: {xy: 15, xz: 15, yz: 6}
    expansion: [-0.5e-6, 10e-6, 10e-6]
analysis:
  type: homogenization
