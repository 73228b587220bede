data:
- synthetic:
    rows: 200
    separability: 1.0
    informative: true
repetitions: 2
seed: 0
split:
  validation_size: 0.3
posterior_draws: 0
models:
  nb:
    kind: naive_bayes
    bins: 5
    binning: quantile
    alpha: 1.0
    use_sensitive: false
  fair_bn:
    kind: fair_bn
    bins: 5
    binning: quantile
    alpha: 1.0
    target: fair
    structure_score: bic
    equivalent_sample_size: 10.0
    max_parents:
    restarts: 0
    tol: 0.001
    max_iter: 100
  label_bn:
    kind: fair_bn
    bins: 5
    binning: uniform
    alpha: 1.0
    target: label
    structure_score: bic
    equivalent_sample_size: 10.0
    max_parents:
    restarts: 2
    tol: 0.001
    max_iter: 100
  tree:
    kind: fair_tree
    theta: 0.5
    max_depth: 5
    min_samples_leaf: 1
    max_features:
    max_bins: 32
    intersectional: false
  forest:
    kind: fair_forest
    n_estimators: 10
    theta:
    - 0.3
    - 0.6
  best:
    select:
    - forest
    subject_to:
      sp_gender:
        at_most: 0.3
  labels:
    kind: labels
hypotheses:
- metric: intersectional_parity
  better: fair_bn
  than: nb
explain:
  importance:
    models:
    - nb
    metrics:
    - balanced_accuracy
    repeats: 2
  counterfactuals:
    fixed: []
    bounds: {}
    allowed: {}
    directions: {}
    wanted:
    - 0.5
    - 1.0
    population: 100
    generations: 3
    populations: 1
    models:
    - nb
    rows: 2
    most: 5
