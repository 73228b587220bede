# Alenazi and El Hindi (2025). Their census and stop-and-frisk extracts are not among ours, so these are
# other tasks of the same number: 9 tables, one sensitive attribute at a time. Across tasks, each table counts once.
# The hypotheses are their claims. A run adjusts them as one family; docs/claims.md adjusts within each rival's.
description: The 3D-BN paper's seven models on 14 tasks.
data:
  - {name: adult-sex, dataset: adult, sensitive: sex}
  - {name: adult-race, dataset: adult, sensitive: race}
  - {name: compas-sex, dataset: compas, sensitive: sex}
  - {name: compas-race, dataset: compas, sensitive: race}
  - {name: german-sex, dataset: german, sensitive: sex}
  - {name: german-age, dataset: german, sensitive: age}
  - {name: bank-marital, dataset: bank}
  - {name: credit-sex, dataset: credit}
  - {name: law-sex, dataset: law, sensitive: male}
  - {name: law-race, dataset: law, sensitive: race}
  - {name: oulad-gender, dataset: oulad, sensitive: gender}
  - {name: oulad-disability, dataset: oulad, sensitive: disability}
  - {name: student-sex, dataset: student}
  - {name: crime-race, dataset: crime}
repetitions: 10
split: {folds: 10}
models:
  3dbn: {kind: 3dbn}
  tan: {kind: tan}
  two_nb: {kind: two_nb}
  complement_nb: {kind: complement_nb, use_sensitive: true}
  gaussian_nb: {kind: gaussian_nb, use_sensitive: true}
  logistic: {kind: logistic, use_sensitive: true}
  fair_logistic: {kind: fair_logistic}
fairness: eo
hypotheses:
  - {metric: group_accuracy, better: 3dbn, than: complement_nb}
  - {metric: sp, better: 3dbn, than: complement_nb}
  - {metric: eo, better: 3dbn, than: complement_nb}
  - {metric: eodd, better: 3dbn, than: complement_nb}
  - {metric: consistency, better: complement_nb, than: 3dbn}
  - {metric: group_f1, better: 3dbn, than: tan}
  - {metric: eo, better: 3dbn, than: tan}
  - {metric: eodd, better: 3dbn, than: tan}
  - {metric: group_f1, better: 3dbn, than: two_nb}
  - {metric: eo, better: 3dbn, than: two_nb}
  - {metric: eodd, better: 3dbn, than: two_nb}
  - {metric: sp, better: two_nb, than: 3dbn}
