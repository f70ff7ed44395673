# A teacher whose units differ tenfold in strength, so that they are learned one at a time.
grid:
  M: 3
  N: 3
  H: 3
  n: { from: 1e3, to: 1e8, per_decade: 3 }
teacher: # a row a unit
  a: [[1, 0, 0], [0, 0.1, 0], [0, 0, 0.01]]
  b: [[3, 0, 0], [0, 3, 0], [0, 0, 3]]
precision: 0.05
