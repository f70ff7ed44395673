# Every small shape whose λ is known exactly, at an n where n·G2 should have reached it.
# `python benchmarks/validation.py` compares the cube with the exact values.
grid:
  - { M: 1, N: [1, 2, 3], H: { from: 1, to: 25 }, n: 1e24, compute: [bounds, hierarchical] }
  - { M: { from: 1, to: 5 }, N: { from: 1, to: 5 }, H: [1, 2, 3], n: 1e18, compute: [bounds, hierarchical] }
precision: 0.005
