# The parts of eqs. 21–22 against H, on both sides of a teacher's width of 3.
grid:
  M: 2
  N: 2
  H: [1, 2, 3, 4, 6, 8]
  n: [1e4, 1e6]
teacher: # a row a unit
  a: [[2, 0], [0, 2], [1.5, -1.5]]
  b: [[2, 0], [0, 2], [1.5, 1.5]]
precision: 0.05
