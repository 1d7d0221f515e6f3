# The strategy library on review data, with aspect and sentiment tasks, up to 400 labels.
encoders: [sentence-transformers/all-MiniLM-L6-v2]
learners: [linear]
batch_size: 20
budget: 400
seeds: 5
strategies:
  - random
  - auto
  - least-confidence
  - margin
  - entropy
  - bald
  - committee
  - power
  - coreset
  - kmeans
  - typiclust
  - probcover
  - maxherding
  - badge
  - uncertainty-herding
  - cluster-margin
  - contrastive
  - discriminative
  - subsample
  - anchoral
grids:
  - datasets: [oposum]
  - datasets: &multi_label
      - mams
      - mams:sentiment
      - oats/amazon_ff
      - oats/amazon_ff:sentiment
      - {name: semeval2014, optional: true}
      - {name: "semeval2014:sentiment", optional: true}
      - {name: semeval2016/en, optional: true}
      - {name: "semeval2016/en:sentiment", optional: true}
  - datasets: *multi_label
    strategies: [cardinality-inconsistency, cvirs, besra]
