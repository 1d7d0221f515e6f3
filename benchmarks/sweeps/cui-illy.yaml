# Cui and Illy's experiment: a character CNN or BERT under an LSTM, with and without active learning.
batch_size: 200
budget: 1400
seeds: 3
all_labels: false
threshold: 0.5  # as in the paper
grids:
  - datasets: &french
      - {name: semeval2016/fr, optional: true}
      - {name: semeval2016/fr, task: sentiment, optional: true}
    encoders: [google-bert/bert-base-multilingual-cased]
    learners: &from_scratch
      - {name: cnn-lstm, label: cnn-lstm, hidden: 32, epochs: 8, min_steps: 100, learning_rate: 0.01}
    strategies: [random]
  - datasets: *french
    encoders: [google-bert/bert-base-multilingual-cased]
    learners: &on_bert
      - {name: lstm, label: lstm, hidden: 32, epochs: 6, min_steps: 80, learning_rate: 0.007}
    strategies: [random, least-confidence, margin]
  - datasets: &food
      - {name: oats/amazon_ff}
      - {name: oats/amazon_ff, task: sentiment}
    encoders: [google-bert/bert-base-uncased]
    learners: *from_scratch
    strategies: [random]
  - datasets: *food
    encoders: [google-bert/bert-base-uncased]
    learners: *on_bert
    strategies: [random, least-confidence, margin]
