# Weinbach (2022), section 3.7, which uses one split and tests nothing. The hypotheses are its
# stated expectation: that the fair models are fairer than naive Bayes.
description: The thesis's Experiment 1, with seven models on 100 resplits of Adult.
data: {dataset: adult}
repetitions: 100
seed: 0
split: {test_size: 0.38577}  # 30,000 training rows
# The thesis grew 500 trees. With 100 the study is three times as fast, and its means barely move.
models:
  fair_bn: {kind: fair_bn, binning: uniform}
  label_bn: {kind: fair_bn, binning: uniform, target: label}
  nb: {kind: naive_bayes, binning: uniform}
  nb_sensitive: {kind: naive_bayes, binning: uniform, use_sensitive: true}
  forest_03: {kind: fair_forest, n_estimators: 100, max_depth: 5, theta: 0.3}
  forest_05: {kind: fair_forest, n_estimators: 100, max_depth: 5, theta: 0.5}
  forest_07: {kind: fair_forest, n_estimators: 100, max_depth: 5, theta: 0.7}
  labels: {kind: labels}
hypotheses:
  - {metric: intersectional_parity, better: fair_bn, than: nb}
  - {metric: intersectional_parity, better: forest_03, than: nb}
  - {metric: intersectional_parity, better: forest_05, than: nb}
  - {metric: intersectional_parity, better: forest_07, than: nb}
