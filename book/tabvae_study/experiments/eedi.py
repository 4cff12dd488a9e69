"""Students' answers: a Rasch model, and a simulated class whose best possible error is known."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, log_expit, softmax
from sklearn.linear_model import LogisticRegression

from .protocol import Task

ABILITIES = np.linspace(-5, 5, 101)


def as_answers(values: np.ndarray, like: pd.DataFrame | None = None) -> pd.DataFrame:
    frame = pd.DataFrame(values).add_prefix("question_")
    if like is not None:
        frame.index, frame.columns = like.index, like.columns
    return frame.astype("Int8").astype(pd.CategoricalDtype([0, 1]))


def simulated_class(
    students: int = 1500, questions: int = 100, answered: float = 0.3
) -> tuple[pd.DataFrame, np.ndarray]:
    """Answers from a Rasch model with standard normal abilities, and the questions' true difficulties."""
    generator = np.random.default_rng(0)
    ability, difficulty = generator.normal(size=(students, 1)), generator.normal(0, 0.7, questions)
    correct = generator.random((students, questions)) < expit(ability - difficulty)
    return as_answers(np.where(generator.random(correct.shape) < answered, correct, np.nan)), difficulty


def likeliest_answers(shown: pd.DataFrame, difficulty: np.ndarray) -> pd.DataFrame:
    """Each answer's posterior mode under a Rasch model. Given the true difficulties, no rule errs less on average."""
    answers, logits = shown.astype(float).to_numpy(), ABILITIES[:, None] - difficulty
    evidence = (answers == 1) @ log_expit(logits).T + (answers == 0) @ log_expit(-logits).T
    return as_answers(1.0 * (softmax(evidence - ABILITIES**2 / 2, axis=1) @ expit(logits) > 0.5), shown)


def rasch(task: Task, seed: int = 0) -> pd.DataFrame:
    """One ability a student and one difficulty a question, with normal priors, fitted to every answer that is shown."""
    answers = pd.concat([task.train, task.shown]).astype(float).to_numpy()
    student, question = np.nonzero(~np.isnan(answers))
    students, questions = (sparse.eye(size, format="csr") for size in answers.shape)
    design = sparse.hstack([students[student], questions[question]])
    fitted = LogisticRegression(max_iter=500).fit(design, answers[student, question])
    ability, ease = np.split(fitted.coef_[0], [len(answers)])
    return as_answers(1.0 * (ability[len(task.train) :, None] + ease + fitted.intercept_ > 0), task.shown)
