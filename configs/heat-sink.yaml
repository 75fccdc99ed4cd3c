# yaml-language-server: $schema=schema.json
# How hot does a chip get that sends 10 W through an aluminium lattice to a cold plate? In m, W and °C.
mesh:
  generate: {shape: gyroid, size: [48, 48, 24], cells: [2, 2, 1], volume_fraction: 0.3}
  spacing: 0.00025
materials:
  - {labels: 0, name: air, conductivity: 0}
  - {labels: 1, name: aluminium, conductivity: 160}
analysis:
  type: conduction
  conditions:
    - {name: plate, where: z_min, temperature: 20}
    - {name: chip, where: z_max, flow: 10}
