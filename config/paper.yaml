# Every claim of the paper about the zero function. docs/findings.md gives what it finds.
grid:
  # Theorem 1 and eqs. 18–20, on consecutive n and on whole curves.
  - { M: 2, N: 2, H: 2, n: { from: 1, to: 6 } }
  - { M: 2, N: 2, H: [2, 8], n: { from: 10, to: 1e18, per_decade: 1 } }
  # Eq. 40.
  - { M: 1, N: 1, H: [2, 4, 9, 16], n: [1e6, 1e12, 1e18, 1e24] }
  # Shapes whose λ is not known.
  - { M: [2, 3], N: [2, 3], H: [5, 8, 12, 20], n: [1e12, 1e18] }
  # Eq. 28 at finite H.
  - { M: 10, N: 10, H: [20, 100], n: [1e7, 1e9, 1e11] }
  - { M: 30, N: 30, H: 300, n: 1e10 }
  # Eqs. 29–30. λ cannot fall as H grows, so a tenth of the example's width bears on eq. 30.
  - { M: 100, N: 100, H: 10000, n: 1e8, compute: [bounds, single_layer] }
  - { M: 100, N: 100, H: 1000, n: 1e10 }
budget: 0.2 # also keeps F2 from the wide networks, where it needs a costly ladder of its own
