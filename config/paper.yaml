# Every claim of the paper but those of paper-example.yaml. docs/findings.md gives what it finds.
activation: [tanh, silu, sin]
depth: [1, 2]
a_scaling: [constant, inverse_sqrt_width]
teacher:
  - none
  - &three { a: [[2, 0], [0, 2], [1.5, -1.5]], b: [[2, 0], [0, 2], [1.5, 1.5]] }
  - &wave { a: [[0.5]], b: [[6]] }
grid:
  # Theorem 1 and eqs. 18–20, on consecutive n.
  - M: 2
    N: 2
    H: 2
    n: { from: 1, to: 6 }
    only: &paper { activation: tanh, depth: 1, a_scaling: constant, teacher: none }
  # Whole curves, for eqs. 20, 27, 33–35 and 40.
  - { M: 1, N: 1, H: [2, 4, 9, 16], n: &curve [10, 100, 1e4, 1e6, 1e9, 1e12, 1e15, 1e18], only: *paper }
  - { M: 2, N: 2, H: [2, 5, 8], n: *curve, only: *paper }
  # Eq. 28 at finite H. Two n, three decades apart, give a wide network its measured λ.
  - { M: 10, N: 10, H: [20, 100], n: [3e8, 3e11], only: *paper }
  # Eqs. 21–22, on both sides of a teacher's width.
  - { M: 2, N: 2, H: [2, 8], n: [1e4, 1e6], only: { <<: *paper, teacher: *three } }
  # Section 6: another activation, more layers, and a transition between two modes of b.
  - { M: 2, N: 2, H: [2, 4], n: [1e12, 1e18], only: { <<: *paper, activation: silu } }
  - { M: 2, N: 2, H: 4, n: 1e9, only: { <<: *paper, depth: 2 } }
  - { M: 1, N: 1, H: 1, n: [1e4, 1e5], only: { <<: *paper, activation: sin, teacher: *wave } }
  # Section 7: the two limits.
  - { M: 2, N: 1, H: [2, 32, 128], n: 30, only: &kernel { <<: *paper, a_scaling: inverse_sqrt_width } }
  - { M: 2, N: 1, H: [2, 32], n: 1e10, only: *kernel }
budget: 0.01
