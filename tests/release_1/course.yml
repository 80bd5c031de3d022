# The course assignment: python run.py --params examples/course.yml --author "Your Name"
csv_url: https://raw.githubusercontent.com/acatlin/data/refs/heads/master/penguin_predictions.csv
truth: sex
predicted: .pred_class
score: .pred_female
positive: female
thresholds: [0.2, 0.5, 0.8]
title: Evaluating a classification model
