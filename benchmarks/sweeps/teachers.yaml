# GPT-3.5 has labelled every row: how many labels from people does it still take, and on which rows?
datasets: [banking77_gpt]
cross_validate: 5
learners: [guided]
strategies: [random, auto]
batch_size: 50
budget: 400
seeds: 2
metric: accuracy
cost: {per_row: 0.10, teacher_per_row: 0.002}  # made-up prices: put in your own
