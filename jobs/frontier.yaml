# Each fair model is a whole front, from its settings. The opening of docs/models.md has the results.
# The largest tables are sampled, so that the job takes minutes. Remove `rows` for narrower intervals.
description: The two papers' models against fair decisions on boosted trees, as whole fronts, on six public tables.
data:
  - {name: adult-sex, dataset: adult, sensitive: sex, rows: 30000}
  - {name: acs-race, dataset: acs_income, sensitive: RAC1P, rows: 30000}
  - {name: compas-race, dataset: compas, sensitive: race}
  - {name: law-race, dataset: law, sensitive: race}
  - {name: german-age, dataset: german, sensitive: age}
  - {name: crime-race, dataset: crime}
repetitions: 12
models:
  boosting: {kind: boosting}
  # These decide without reading the group.
  blind_rule: &rule
    kind: group_threshold
    base: {kind: boosting}
    use_sensitive: false
    folds: 3
    criterion: [parity, equalized_odds]
    tolerance: [0, 0.03, 0.06, 0.12, 1]
  reweighing: {kind: reweighing, base: {kind: boosting}}
  fair_forest: {kind: fair_forest, theta: [0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8]}
  # These read it.
  group_rule: {<<: *rule, use_sensitive: true}
  repair: {kind: repair, base: {kind: boosting}, amount: [0.5, 1]}
  fair_bn: {kind: fair_bn}
  3dbn: {kind: 3dbn}
reference: boosting
fairness: sp
fronts: [[accuracy, sp], [accuracy, eodd]]
hypotheses:
  - {metric: accuracy, front: sp, better: blind_rule, than: fair_forest}
  - {metric: accuracy, front: sp, better: blind_rule, than: reweighing}
  - {metric: accuracy, front: sp, better: group_rule, than: fair_bn}
  - {metric: accuracy, front: sp, better: group_rule, than: repair}
  - {metric: accuracy, front: eodd, better: group_rule, than: 3dbn}
