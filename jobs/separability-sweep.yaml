description: The models of synthetic, as the groups' features move apart.
data:
  synthetic: {rows: 1000, separability: [0, 0.25, 0.5, 1, 1.5, 2]}
repetitions: 100
models:
  fair_bn: {kind: fair_bn, binning: uniform}
  label_bn: {kind: fair_bn, binning: uniform, target: label}
  nb: {kind: naive_bayes, binning: uniform}
  nb_sensitive: {kind: naive_bayes, binning: uniform, use_sensitive: true}
  fair_forest: {kind: fair_forest, n_estimators: 500, max_depth: 5, theta: 0.5}
  labels: {kind: labels}
reference: nb
hypotheses:
  - {metric: intersectional_parity, better: fair_bn, than: nb, alpha: 0.01}
  - {metric: intersectional_parity, better: fair_forest, than: nb, alpha: 0.01}
