"""One set of synthetic predictions in the export formats of many tools. All formats with a score have the same AUC."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

ROW_COUNT = 120
_rng = np.random.default_rng(12)

# Two classes: the truth, two models' probabilities of class 1, and their labels.
Y = (_rng.random(ROW_COUNT) < 0.4).astype(int)
P, P2 = (expit(_rng.normal(size=ROW_COUNT) + separation * (Y - 0.5)).round(4) for separation in (1.2, 2.5))
Q, Q2 = (1 - P).round(4), (1 - P2).round(4)
Y_PRED, Y_PRED2 = 1 * (P >= 0.5), 1 * (P2 >= 0.5)
CONFIDENCE, CONFIDENCE2 = np.maximum(P, Q), np.maximum(P2, Q2)

# Three classes.
Y3 = _rng.integers(0, 3, ROW_COUNT)
LOGITS, LOGITS2 = (_rng.normal(size=(ROW_COUNT, 3)) + separation * np.eye(3)[Y3] for separation in (1, 2))
S, S2 = softmax(LOGITS, axis=1).round(5), softmax(LOGITS2, axis=1).round(5)
Y3_PRED, Y3_PRED2 = S.argmax(axis=1), S2.argmax(axis=1)

ID = np.arange(ROW_COUNT)
FOLD = ID % 5 + 1
AGE, FLAG, PROPORTION = (
    _rng.integers(18, 90, ROW_COUNT),
    _rng.integers(0, 2, ROW_COUNT),
    _rng.random(ROW_COUNT).round(3),
)
TEXT = [f'Review {index}, which says "fine"' for index in range(ROW_COUNT)]
IRIS = ["setosa", "versicolor", "virginica"]


def decode_labels(codes, *labels):
    return np.array(labels)[codes]


def to_yes_no(codes):
    return decode_labels(codes, "no", "yes")


def to_iris(codes):
    return decode_labels(codes, *IRIS)


def make_class_columns(pattern, scores=S, labels=IRIS):
    return {pattern.format(label): scores[:, index] for index, label in enumerate(labels)}


def format_rows(pattern, *columns):
    return [pattern.format(*row) for row in zip(*columns, strict=True)]


def to_csv_text(columns):
    return pd.DataFrame(columns).to_csv(index=False, lineterminator="\n")


# fmt: off
SCORED = {  # P is the primary model's score
    "scikit-learn": {"": ID, "y_test": Y, "y_pred": Y_PRED, "y_pred_proba": P},
    "scikit-learn, both columns": {"Actual": Y, "Predicted": Y_PRED, "Probability_0": Q, "Probability_1": P},
    "scikit-learn, bare columns": {"0": Q, "1": P, "target": to_yes_no(Y)},
    "run-together names": {"truelabel": Y, "predlabel": Y_PRED, "probyes": P},
    "Kaggle, out of fold": {"id": ID, "kfold": FOLD, "target": Y, "oof": P},
    "Kaggle, with features": {"PassengerId": ID, "Pclass": Y3 + 1, "Sex": FLAG, "Survived": Y, "Survival_Prob": P},
    "Kaggle, a class feature": {"class": to_iris(Y3), "survived": Y, "predicted_survived": Y_PRED, "probability": P},
    "a feature called real": {"real_estate": FLAG, "target": Y, "prob": P},
    "a feature called actual": {"actual_children": Y3, "label": Y, "score": P},
    "a numbered observation": {"obs": ID + 1, "class": Y, "p": P},
    "Hugging Face Trainer": {"label": Y, "logit_0": -logit(P) / 2 + 1, "logit_1": logit(P) / 2 + 1},
    "Hugging Face, logits in a cell": {"label_ids": Y, "logits": format_rows("[{} {}]", ID * 0.0 + 1, logit(P) + 1)},
    "Hugging Face pipeline": {"text": TEXT, "true_label": Y, "label": decode_labels(Y_PRED, "LABEL_0", "LABEL_1"),
                              "score": CONFIDENCE},
    "Hugging Face sentiment": {"text": TEXT, "sentiment": decode_labels(Y, "negative", "positive"),
                               "label": decode_labels(Y_PRED, "NEGATIVE", "POSITIVE"), "score": CONFIDENCE},
    "Keras": {"y_true": Y, "y_pred": format_rows("[{}]", P)},
    "PyTorch": {"target": format_rows("tensor({})", Y), "probs": format_rows("tensor([{}, {}])", Q, P)},
    "PyCaret 2": {"age": AGE, "Purchase": to_yes_no(Y), "Label": to_yes_no(Y_PRED), "Score": CONFIDENCE},
    "PyCaret 2, raw": {"age": AGE, "target": Y, "Label": Y_PRED, "Score_0": Q, "Score_1": P},
    "PyCaret 3": {"bmi": PROPORTION, "Class variable": Y, "prediction_label": Y_PRED, "prediction_score": CONFIDENCE},
    "PyCaret 3, raw": {"default": Y, "prediction_label": Y_PRED, "prediction_score_0": Q, "prediction_score_1": P},
    "Spark": {"features": format_rows("(5,[0,3],[{}.0,{}])", AGE, PROPORTION), "label": Y * 1.0,
              "rawPrediction": format_rows("[{},{}]", Q * 20, P * 20), "probability": format_rows("[{},{}]", Q, P),
              "prediction": Y_PRED * 1.0},
    "Spark, indexed": {"Churn": to_yes_no(Y), "probability": format_rows("DenseVector([{}, {}])", P, Q),
                       "prediction": 1.0 - Y_PRED, "predictedLabel": to_yes_no(Y_PRED)},
    "H2O": {"predict": 1 * (P > 0.3), "p0": Q, "p1": P, "response": Y},
    "tidymodels": {".pred_class": to_yes_no(Y_PRED), ".pred_no": Q, ".pred_yes": P, "id": format_rows("Fold{}", FOLD),
                   ".row": ID + 1, "attrition": to_yes_no(Y), ".config": "Preprocessor1_Model1"},
    "caret": {"pred": decode_labels(Y_PRED, "X0", "X1"), "obs": Y, "X0": Q, "X1": P, "rowIndex": ID[::-1], "mtry": 2,
              "Resample": format_rows("Fold{}", FOLD)},
    "mlr3": {"row_ids": ID, "truth": decode_labels(Y, "neg", "pos"), "response": decode_labels(Y_PRED, "neg", "pos"),
             "prob.pos": P, "prob.neg": Q},
    "Weka": {"inst#": ID % 12 + 1, "actual": decode_labels(Y, "1:no", "2:yes"),
             "predicted": decode_labels(Y_PRED, "1:no", "2:yes"), "error": decode_labels(1 * (Y != Y_PRED), "", "+"),
             "prediction": CONFIDENCE},
    "Orange": {"survived": to_yes_no(Y), "Naive Bayes": to_yes_no(Y_PRED), "Naive Bayes (no)": Q,
               "Naive Bayes (yes)": P, "Fold": FOLD},
    "KNIME": {"row ID": format_rows("Row{}", ID), "Intl Plan": FLAG, "Churn": Y, "P (Churn=0)": Q, "P (Churn=1)": P,
              "Prediction (Churn)": Y_PRED},
    "RapidMiner": {"Married": to_yes_no(FLAG), "Loan": to_yes_no(Y), "confidence(yes)": P, "confidence(no)": Q,
                   "prediction(Loan)": to_yes_no(Y_PRED)},
    "Azure ML": {"age": AGE, "income": decode_labels(Y, "<=50K", ">50K"),
                 "Scored Labels": decode_labels(Y_PRED, "<=50K", ">50K"), "Scored Probabilities": P},
    "SAS": {"BAD": Y, "DEBTINC": PROPORTION * 50, "P_BAD1": P, "P_BAD0": Q},
    "DataRobot": {"row_id": ID, "readmitted": Y, "readmitted_1_PREDICTION": P, "readmitted_0_PREDICTION": Q,
                  "readmitted_PREDICTION": Y_PRED, "THRESHOLD": 0.5, "POSITIVE_CLASS": 1},
    "Ludwig": {"label": Y == 1, "label_probabilities_False": Q, "label_probabilities_True": P,
               "label_predictions": Y_PRED == 1, "label_probability": CONFIDENCE},
    "ML.NET": {"Label": Y == 1, "PredictedLabel": Y_PRED == 1, "Score": logit(P), "Probability": P},
    "statsmodels": {"y": Y, "predicted": P, "pred_se": PROPORTION / 9, "pred_ci_lower": P / 2, "p_value": PROPORTION},
    "with its confidence": {"y_true": Y, "y_pred": Y_PRED, "confidence": CONFIDENCE, "y_prob": P,
                            "correct": Y == Y_PRED},
    "with a risk feature": {"risk_score": PROPORTION, "y_true": Y, "y_prob": P},
    "with the other class": {"y_true": Y, "prob_no_default": Q, "prob_default": P},
    "in percent": {"Actual": to_yes_no(Y), "Probability (%)": (P * 100).round(2)},
    "a risk model": {"id": ID, "risk_label": Y, "risk": P},
    "an unnamed score": {"y_true": Y, "y_pred": Y_PRED, "bmi": PROPORTION, "sigmoid": P},
    "two unnamed columns": {"silence": Q, "birdsong": P, "pred": Y_PRED, "target": Y},
    "one truth in two codings": {"label": decode_labels(Y, "sound", "cracked"), "label_id": Y, "probability": P},
    "words beside a flag": {"member": FLAG, "renewed": to_yes_no(Y), "prediction": to_yes_no(Y_PRED), "probability": P},
    "Weka, with the distribution": {"actual": decode_labels(Y, "1:no", "2:yes"),
                                    "predicted": decode_labels(Y_PRED, "1:no", "2:yes"), "distribution": Q, "": P},
    "predicting a match": {"is_match": Y, "match_probability": P},
    "a customary outcome": {"Sex": FLAG, "Survived": Y, "Prediction": Y_PRED, "Probability": P},
    "a customary class": {"label": decode_labels(Y, "ham", "spam"), "pred": decode_labels(Y_PRED, "ham", "spam"),
                          "confidence": CONFIDENCE},
    "the actual class's probability": {"y": Y, "pred": Y_PRED, "true_class_prob": np.where(Y, P, Q),
                                       "prob_pred": CONFIDENCE},
    "the second of two columns": {"y_true": Y + 1, "y_pred": Y_PRED + 1, "prob_1": P},
    "two codings of each": {"y_true": Y, "y_pred": Y_PRED, "y_true_label": decode_labels(Y, "elm", "oak"),
                            "y_pred_label": decode_labels(Y_PRED, "elm", "oak"), "p_oak": P},
    "Spanish": {"Valor real": decode_labels(Y, "No", "Sí"), "Predicción": decode_labels(Y_PRED, "No", "Sí"),
                "Probabilidad": P},
    "Portuguese": {"classe_verdadeira": decode_labels(Y, "não", "sim"), "previsão": Y_PRED, "probabilidade": P},
    "French": {"Vérité": decode_labels(Y, "FAUX", "VRAI"), "Probabilité prédite": P},
    "German": {"Tatsächliche Klasse": decode_labels(Y, "nein", "ja"), "Vorhersage": Y_PRED, "Wahrscheinlichkeit": P},
    "Indonesian": {"Aktual": decode_labels(Y, "Negatif", "Positif"), "Prediksi": Y_PRED, "Probabilitas": P},
}

SCORED_MODELS = {  # P is the first model's score, and P2 the second's
    "by name": {"y_true": Y, "lr_proba": P, "lr_pred": Y_PRED, "rf_proba": P2, "rf_pred": Y_PRED2},
    "bare names": {"target": Y, "age": AGE, "LogisticRegression": P, "XGBoost": P2},
    "unknown names": {"id": ID, "y_true": Y, "theirs": P, "ours": P2},
    "numbered": {"y": Y, "score_1": P, "score_2": P2},
    "out of fold": {"id": ID, "target": Y, "oof_lgb": P, "oof_cat": P2},
    "a column for each class": {"y": Y, "prob_0_svm": Q, "prob_1_svm": P, "rf_0_prob": Q2, "rf_1_prob": P2},
    "confidences": {"label": Y, "bert_pred": Y_PRED, "bert_conf": CONFIDENCE, "lstm_pred": Y_PRED2,
                    "lstm_conf": CONFIDENCE2},
    "calibrated": {"y_true": Y, "prob": P, "prob_calibrated": P2},
    "Orange": {"survived": to_yes_no(Y), "Tree": to_yes_no(Y_PRED), "kNN": to_yes_no(Y_PRED2), "Tree (no)": Q,
               "Tree (yes)": P, "kNN (no)": Q2, "kNN (yes)": P2},
}

LABELLED = {  # Y3_PRED is the primary model's prediction
    "scikit-learn": {"True Label": to_iris(Y3), "Predicted Label": to_iris(Y3_PRED)},
    "predict_proba": {"y_true": Y3, **make_class_columns("{}", S, range(3))},
    "predict_proba, from 1": {"y_true": Y3 + 1, **make_class_columns("proba_{}", S, range(3))},
    "predict_proba, with words": {"species": to_iris(Y3), **make_class_columns("{}", S, range(3))},
    "numbered in another order": {"label": to_iris(Y3), "pred": to_iris(Y3_PRED),
                                  **make_class_columns("prob_{}", S, [2, 0, 1])},
    "classes that end in numbers": {"y": decode_labels(Y3, "c2", "c1", "c0"),
                                    **make_class_columns("p_c{}", S, [2, 1, 0])},
    "Hugging Face Trainer": {"labels": Y3, "preds": Y3_PRED, **make_class_columns("logits_{}", LOGITS, range(3))},
    "two codings of each": {"true_id": Y3, "true_name": to_iris(Y3), "pred_id": Y3_PRED, "pred_name": to_iris(Y3_PRED),
                            "confidence": S.max(axis=1)},
    "images": {"path": format_rows("img/{}.png", ID), "class": to_iris(Y3), "top1_pred": to_iris(Y3_PRED),
               "top1_prob": S.max(1)},
    "PyCaret 2": {"width": PROPORTION, "species": to_iris(Y3), "Label": to_iris(Y3_PRED), "Score": S.max(axis=1)},
    "Spark": {"label": Y3 * 1.0, "prediction": Y3_PRED * 1.0, "probability": format_rows("[{},{},{}]", *S.T)},
    "H2O": {"predict": to_iris(Y3_PRED), **make_class_columns("{}"), "Species": to_iris(Y3)},
    "mlr3": {"row_ids": ID, "truth": to_iris(Y3), "response": to_iris(Y3_PRED)},
    "Weka": {"inst#": ID % 12 + 1, "actual": to_iris(Y3), "predicted": to_iris(Y3_PRED), "prediction": S.max(axis=1)},
    "Orange": {"iris": to_iris(Y3), "Neural Network": to_iris(Y3_PRED), **make_class_columns("Neural Network ({})")},
    "Azure ML": {"Class": to_iris(Y3), **make_class_columns('Scored Probabilities for Class "{}"'),
                 "Scored Labels": to_iris(Y3_PRED)},
    "multiple choice": {"question": TEXT, "subject": to_iris(FLAG), "answer": decode_labels(Y3, *"ABC"),
                        "model_answer": decode_labels(Y3_PRED, *"ABC"), "is_correct": Y3 == Y3_PRED},
    "extracted answer": {"answer": to_iris(Y3), "model_output": TEXT, "extracted_answer": to_iris(Y3_PRED)},
    "correct answer": {"question": TEXT, "correct_answer": decode_labels(Y3, *"ABC"),
                       "response": decode_labels(Y3_PRED, *"ABC")},
    "expected output": {"input": TEXT, "expected_output": to_iris(Y3), "output": format_rows("{}.", to_iris(Y3_PRED))},
    "a language model": {"text": TEXT, "human_label": to_iris(Y3), "llm_label": np.char.title(to_iris(Y3_PRED)),
                         "confidence": AGE},
    "a judge's scores": {"human_score": Y3 + 1, "predicted_score": Y3_PRED + 1},
    "risk levels": {"actual_risk": to_iris(Y3), "predicted_risk": to_iris(Y3_PRED)},
    "several targets": {"true_label": to_iris(Y3), "pred_label": to_iris(Y3_PRED), "true_size": FLAG,
                        "pred_size": Y_PRED},
    "Indonesian": {"teks": TEXT, "Label Asli": to_iris(Y3), "Hasil Prediksi": to_iris(Y3_PRED)},
    "Spanish": {"clase_real": Y3, "clase_predicha": Y3_PRED},
}

LABELLED_MODELS = {  # Y3_PRED is the first model's prediction, and Y3_PRED2 the second's
    "by name": {"y_test": Y3, "pred_knn": Y3_PRED, "pred_svm": Y3_PRED2},
    "bare names": {"tree": Y3_PRED, "forest": Y3_PRED2, "y_true": Y3},
    "unknown names": {"text": TEXT, "gold": to_iris(Y3), "zero_shot": to_iris(Y3_PRED), "few_shot": to_iris(Y3_PRED2)},
    "language models": {"question": TEXT, "label": to_iris(Y3), "gpt-4o": to_iris(Y3_PRED),
                        "claude": to_iris(Y3_PRED2)},
    "no word for the truth": {"species": to_iris(Y3), "SVM": to_iris(Y3_PRED), "Random Forest": to_iris(Y3_PRED2)},
    "with confidences": {"label": Y3, "cnn_pred": Y3_PRED, "cnn_conf": S.max(1),
                         "vit_pred": Y3_PRED2, "vit_conf": S2.max(1)},
    "with scores": {"y": to_iris(Y3), **make_class_columns("lr_prob_{}"), **make_class_columns("rf_prob_{}", S2)},
}

AMBIGUOUS = {  # each has two interpretations; with the right options, P is the score
    "two flags": {"smoker": FLAG, "cancer": Y, "prob": P},
    "expected and actual": {"expected": Y, "actual": Y_PRED, "prob": P},
    "no conventional class": {"truth": decode_labels(Y, "elm", "oak"), "prob": P},
    "both classes": {"truth": decode_labels(Y, "elm", "oak"), "elm": Q, "oak": P},
    "two classes' scores": {"y_true": Y, "prob_cat": Q, "prob_dog": P},
    "numbered, with words": {"label": decode_labels(Y, "elm", "oak"), "prob_0": Q, "prob_1": P},
    "classes 1 and 2": {"0": Q, "1": P, "y_true": Y + 1},
    "features and a score": {"id": ID, "age": AGE, "bmi": PROPORTION * 40, "share": PROPORTION, "marker": P,
                             "target": Y},
    "percentages": {"obs": Y, "forecast": (P * 100).round(2)},
    "margins": {"label": 2 * Y - 1, "decision_function": logit(P)},
    "logits in a cell": {"label": Y, "predictions": format_rows("[{} {}]", ID * 0.0 + 1, logit(P) + 1)},
    "two targets": {"toxic": Y, "insult": FLAG, "toxic_prob": P, "insult_prob": PROPORTION},
    "mirrored": {"Home_Won": Y, "Away_Won": 1 - Y, "Home_WinProbability": P, "Away_WinProbability": Q},
    "two kinds of weight": {"y_true": Y, "y_prob": P, "sample_weight": 2.0, "case_weight": 3.0},
}
# fmt: on
