"""The support vector machine: one dual problem, solved by SMO on working sets."""
