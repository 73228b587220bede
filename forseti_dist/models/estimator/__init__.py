"""What our scikit-learn estimators share."""
