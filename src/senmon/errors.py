"""Failures that a user can put right. Each message names the place and the remedy.

SenmonError
├── UsageError       options that are missing or contradict each other
├── LanguageError    an unknown or ambiguous language, or a pair with no model
├── InputError       a file or text that cannot be read
├── WorkspaceError   the configuration, the store, or an unknown domain
├── ModelError       a model that cannot be fetched or loaded
└── TrainingError    too little data, or a run that went wrong
"""


class SenmonError(Exception):
    pass


class UsageError(SenmonError):
    pass


class LanguageError(SenmonError):
    pass


class InputError(SenmonError):
    pass


class WorkspaceError(SenmonError):
    pass


class ModelError(SenmonError):
    pass


class TrainingError(SenmonError):
    pass


class MissingExtraError(SenmonError):
    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(f'{purpose} needs the "{extra}" extra. In the senmon folder, run: pip install ".[{extra}]"')


def describe(error: Exception) -> str:
    """The message for a user. The system's own has a number and quotation marks in it."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
