"""The source of a model that asks for every core, and fails if it gets more than one."""

GREEDY = """
import os, threading
import catboost, joblib, lightgbm, threadpoolctl, xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier

def threads():
    return len(os.listdir("/proc/self/task"))

def place():
    return os.getpid(), threading.get_ident()

class Greedy:
    def fit(self, X, y):
        assert set(joblib.Parallel(4)(joblib.delayed(place)() for _ in range(8))) == {place()}
        before = threads()
        lightgbm.LGBMClassifier(n_estimators=2, verbose=-1).fit(X, y).predict(X)
        lightgbm.LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=64).fit(X, y).predict(X)
        xgboost.XGBClassifier(n_estimators=2, n_jobs=64).fit(X, y).predict(X)
        HistGradientBoostingClassifier(max_iter=2).fit(X, y)
        assert threads() < before + 16  # OpenMP keeps its threads, and Ray may have started a few
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}

        asked, predict = [], catboost.CatBoost._base_predict
        class Watched(catboost.CatBoostClassifier):
            def _base_predict(self, pool, kind, start, end, thread_count, *rest):
                asked.extend([self.get_params()["thread_count"], thread_count])
                return predict(self, pool, kind, start, end, thread_count, *rest)
        cat = Watched(iterations=2, verbose=False, allow_writing_files=False)
        self.model = CalibratedClassifierCV(cat, cv=2).fit(X, y)
        self.model.predict(X)
        assert set(asked) == {1}
        self.classes_ = self.model.classes_
        return self

    def predict(self, X):
        return self.model.predict(X)
"""
