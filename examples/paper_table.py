"""From a project to a paper's table and figures: python paper_table.py PROJECT FOLDER"""

import sys
from pathlib import Path

from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import emilab

project, out = emilab.open_project(sys.argv[1]), Path(sys.argv[2])
out.mkdir(parents=True, exist_ok=True)
ridge = make_pipeline(StandardScaler(), RidgeClassifier())

table = project.compare({"ridge on emilab's features": ridge}, repeats=2)
table.to_csv(out / "table.csv", index_label="method")
print(table.round(3).to_string())

result = emilab.evaluate(project, ridge)
result.predictions.to_csv(out / "held-out.csv", index=False)
result.plot(out / "confusion.svg")
project.learning_curve(ridge, repeats=5).plot(out / "learning-curve.pdf")
