# Neither paper could ask this, since real data has no fair label. Here models train on `recorded`, and every
# metric is against `fair`. The generator is label_bias.py, beside this file.
description: Does the latent-label network recover the fair label, and from which bias on does it beat the others?
data:
  name: label-bias
  generator: {kind: label_bias.draw, rows: 2000, bias: [0, 0.1, 0.2, 0.3, 0.4, 0.6]}
  label: recorded
  true_label: fair
  sensitive: group
repetitions: 100
models:
  fair_bn: {kind: fair_bn}
  nb: {kind: naive_bayes}
  logistic: {kind: logistic}
  thresholds: {kind: group_threshold}
  recorded: {kind: labels}
hypotheses:
  - {metric: accuracy, better: fair_bn, than: nb}
  - {metric: accuracy, better: fair_bn, than: logistic}
  - {metric: accuracy, better: fair_bn, than: thresholds}
