# An atlas of λ for tanh: is the sharper bound exact? docs/findings.md gives what it finds.
# With one very large n and no F2, a shape takes a single run, which samples only what λ needs.
grid:
  - &tanh
    M: { from: 1, to: 5 }
    N: { from: 1, to: 5 }
    H: { from: 1, to: 16 }
    n: 1e24
    compute: [bounds, hierarchical]
    only: { activation: tanh }
  # The other shapes with M ≤ 4, N ≤ 3 and H ≤ 50 where that bound is under capped Λ.
  - { <<: *tanh, M: 2, N: 1, H: [22, 50] }
  - { <<: *tanh, M: 2, N: 2, H: 44 }
  - { <<: *tanh, M: 2, N: 3, H: 21 }
  - { <<: *tanh, M: 3, N: 1, H: [45, 46, 47] }
  - { <<: *tanh, M: 3, N: 2, H: [21, 22, 23] }
  - { <<: *tanh, M: 3, N: 3, H: [32, 33, 34] }
  - { <<: *tanh, M: 4, N: 2, H: { from: 30, to: 34 } }
  - { <<: *tanh, M: 4, N: 3, H: { from: 46, to: 50 } }
  # Twenty larger shapes.
  - { <<: *tanh, M: 2, N: 1, H: 64 }
  - { <<: *tanh, M: 2, N: 5, H: 35 }
  - { <<: *tanh, M: 3, N: 4, H: 44 }
  - { <<: *tanh, M: 3, N: 8, H: 24 }
  - { <<: *tanh, M: 5, N: 2, H: [41, 44] }
  - { <<: *tanh, M: 6, N: 6, H: [7, 10, 24] }
  - { <<: *tanh, M: 6, N: 10, H: 8 }
  - { <<: *tanh, M: 8, N: 8, H: [10, 14, 32] }
  - { <<: *tanh, M: 10, N: 6, H: 8 }
  - { <<: *tanh, M: 10, N: 10, H: [12, 15, 20, 40] }
  - { <<: *tanh, M: 12, N: 12, H: 16 }
  - { <<: *tanh, M: 16, N: 16, H: 20 }
  # A smaller set for silu, with some of the shapes where its own bound is under its capped Λ.
  - &silu { <<: *tanh, M: [1, 2, 3], N: [1, 2, 3], H: [2, 3, 4, 8, 12], only: { activation: silu } }
  - { <<: *silu, M: 2, N: 1, H: 14 }
  - { <<: *silu, M: 3, N: 2, H: 10 }
  - { <<: *silu, M: 3, N: 3, H: 15 }
activation: [tanh, silu]
free_energy: false
precision: 0.003
budget: 0.02
