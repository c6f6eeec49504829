counts: [3, 3]
