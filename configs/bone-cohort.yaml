# yaml-language-server: $schema=schema.json
# The model of bone-scan.yaml, for every scan in a folder and two tissue moduli. It gives one table.
mesh:
  calibrate: true
  smooth: {sigma: 0.8, support: 1}
materials:
  - {region: 1, above: 450, name: cortical, young: 8748, poisson: 0.3}
  - {region: 2, above: 320, name: trabecular, young: 8748, poisson: 0.3}
  - {region: [0, 1, 2], name: marrow, void: true}
analysis:
  type: test
  strain: -0.01
output:
  fields: []
sweep:
  together:
    mesh.file: scans/*_grey.aim
    mesh.regions.0: scans/*_cort.aim
    mesh.regions.1: scans/*_trab.aim
  materials.trabecular.young: [6829, 8748]
