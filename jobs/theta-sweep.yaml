description: Accuracy against fairness as the forest's θ rises, on Adult and COMPAS, with the thesis's 2-bin forest.
data: [{dataset: adult}, {dataset: compas}]
repetitions: 20
models:
  nb: {kind: naive_bayes}
  forest: {kind: fair_forest, theta: &thetas [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}
  # Weinbach (2022), section 3.7, tries two bins for each split.
  forest_2_bins: {kind: fair_forest, max_bins: 2, theta: *thetas}
  selected: {select: forest, maximize: accuracy, subject_to: {sp_sex: {at_most: 0.05}}}
reference: forest[theta=0]
fairness: sp_sex
fronts: [[accuracy, sp_sex], [auc, auc_sex], [auc, auc_race]]
