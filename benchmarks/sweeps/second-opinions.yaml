# Real crowd workers answer: is a second opinion or a new row the better buy?
datasets: [cebab/crowd]
learners: [guided]
strategies: [random]
batch_size: 100
seeds: 10
all_labels: false
cost: {per_row: 1}  # so cost counts votes
grids:
  - {votes: 1, budget: 1500}
  - {votes: 2, budget: 700}
  - {votes: 5, budget: 300}
