# yaml-language-server: $schema=schema.json
# Stiffness and failure load of a trabecular core in compression. Units: mm, N, MPa.
mesh:
  generate: {shape: gyroid, size: [60, 60, 80], cells: [3, 3, 4], volume_fraction: 0.2}
  spacing: 0.06
materials:
  - {labels: 0, name: marrow, void: true}
  - {labels: 1, name: bone, young: 10000, poisson: 0.3}
analysis:
  type: test
  kind: axial
  axis: z
  strain: -0.01
  failure: {critical_strain: 0.007, critical_volume: 0.02}
output:
  fields: [displacement, stress, von_mises, energy_density]
