# The paper's example, which paper.yaml leaves out for its cost.
grid:
  # Eq. 29.
  - { M: 100, N: 100, H: 10000, n: 1e8, compute: [bounds, single_layer] }
  # Eq. 30. λ cannot fall as H grows, so a narrower network can refute it.
  - { M: 100, N: 100, H: 750, n: [1e9, 1e12] }
budget: 0.1
