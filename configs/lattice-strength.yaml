# yaml-language-server: $schema=schema.json
# The yield strength of an octet cell of aluminium, pressed along z and free to spread. Units: mm, N, MPa.
mesh:
  generate: {shape: octet, size: [32, 32, 32], volume_fraction: 0.2}
materials:
  - {labels: 0, void: true}
  - labels: 1
    name: aluminium
    young: 70e3
    poisson: 0.33
    plasticity: {model: von_mises, yield: 250, hardening: 1000}
analysis:
  type: homogenization
  cases: []
  load:
    strain: [free, free, -0.015, free, free, free]
  steps: 15
