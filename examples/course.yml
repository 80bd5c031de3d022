# The course assignment: python run.py --params examples/course.yml --author "Your Name"
# The columns are inferred, and the thresholds are the notebook's.
csv_url: https://raw.githubusercontent.com/acatlin/data/refs/heads/master/penguin_predictions.csv
unit: penguin # for any file but the sample, the default is "row"
edition: coursework
title: Evaluating a classification model
