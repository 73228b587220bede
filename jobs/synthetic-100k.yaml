# The same trials as `synthetic`, so a folder that holds that job grows into this one.
description: The synthetic job at 100,000 repetitions, which is 600,000 trials.
data:
  synthetic: {rows: 1000, separability: 1.0, informative: true}
repetitions: 100000
seed: 0
split: {test_size: 0.3}
models:
  fair_bn: {kind: fair_bn, binning: uniform}
  label_bn: {kind: fair_bn, binning: uniform, target: label}
  nb: {kind: naive_bayes, binning: uniform}
  nb_sensitive: {kind: naive_bayes, binning: uniform, use_sensitive: true}
  fair_forest: {kind: fair_forest, n_estimators: 500, max_depth: 5, theta: 0.5}
  labels: {kind: labels}
hypotheses:
  - {metric: intersectional_parity, better: fair_bn, than: nb, alpha: 0.01}
  - {metric: intersectional_parity, better: fair_forest, than: nb, alpha: 0.01}
  - {metric: intersectional_parity, better: fair_bn, than: fair_forest, alpha: 0.01}
  - {metric: kl_gender, better: fair_bn, than: fair_forest, alpha: 0.05}
