"""`python -m bayes_prml` is the `bayes-prml` command."""

from bayes_prml.cli import main

if __name__ == "__main__":
    main()
