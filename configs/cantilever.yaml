# yaml-language-server: $schema=schema.json
# A steel beam, clamped at one end and loaded at the other, checked against Eigen. Units: mm, N, MPa.
mesh:
  generate: {shape: block, size: [48, 6, 6]}
  spacing: 2
materials:
  - {labels: 1, name: steel, young: 210e3, poisson: 0.3}
analysis:
  type: static
  conditions:
    - {name: wall, where: x_min, displacement: [0, 0, 0]}
    - {name: tip, where: x_max, force: [0, 0, -100]}
validate: eigen
output:
  fields: [displacement, reaction, strain, stress, von_mises]
  hdf5: true
