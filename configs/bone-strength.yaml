# yaml-language-server: $schema=schema.json
# The yield load of the bone in bone-scan.yaml, whose tissue is weaker in tension. Units: mm, N, MPa, mg HA/cm³.
mesh:
  file: scans/young_grey.aim
  calibrate: true
  smooth: {sigma: 0.8, support: 1}
materials:
  - above: 320
    name: bone
    young: 8748
    poisson: 0.3
    plasticity: {model: drucker_prager, tension: 36, compression: 72}
  - {below: 320, name: marrow, void: true}
analysis:
  type: test
  strain: -0.015
  steps: 10
