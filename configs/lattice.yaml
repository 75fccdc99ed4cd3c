# yaml-language-server: $schema=schema.json
# An octet cell of aluminium: its stiffness, and its stresses under 10 MPa along z. Units: mm, N, MPa.
mesh:
  generate: {shape: octet, size: [48, 48, 48], volume_fraction: 0.2}
  spacing: 0.1
materials:
  - {labels: 0, void: true}
  - {labels: 1, name: aluminium, young: 70e3, poisson: 0.33}
analysis:
  type: homogenization
  load:
    strain: [free, free, free, free, free, free]
    stress: [0, 0, -10, 0, 0, 0]
