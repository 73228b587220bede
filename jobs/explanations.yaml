# Weinbach (2022), section 4.4, which shows counterfactuals for one row of Adult per model. The recourse
# audit asks the same of many rows.
description: The thesis's Experiment 3, which explains four models on Adult and COMPAS.
data:
  - {dataset: adult, split: {test_size: 0.38577}}  # 30,000 training rows
  - {dataset: compas}
repetitions: 10  # the first is explained
seed: 0
models:
  nb: {kind: naive_bayes, binning: uniform}
  nb_sensitive: {kind: naive_bayes, binning: uniform, use_sensitive: true}
  fair_bn: {kind: fair_bn, binning: uniform}
  forest: {kind: fair_forest, n_estimators: 100, max_depth: 5, theta: [0.3, 0.5, 0.7]}
hypotheses:
  - {metric: intersectional_parity, better: fair_bn, than: nb}
  - {metric: intersectional_parity, better: forest, than: nb}
# A column's name applies to each dataset that has such a column.
explain:
  tree: {}
  importance: {metrics: [balanced_accuracy, intersectional_parity]}
  ice: {columns: [sex, race, hours-per-week, priors_count], rows: 200}
  # As in the thesis, any column may change, sex and race too.
  counterfactuals: {models: [nb, nb_sensitive, fair_bn, "forest[theta=0.3]"], rows: 20}
  recourse:
    models: [nb, nb_sensitive, fair_bn, "forest[theta=0.3]"]
    rows: 300
    generations: 10
    fixed: [age, marital-status, relationship, juv_fel_count, juv_misd_count, juv_other_count]
