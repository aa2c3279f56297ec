"""The ways in which the simulated server says no."""


class Failure(Exception):
    def __init__(self, message, status=500, errors=None, log=()):
        super().__init__(message)
        self.message, self.status, self.errors, self.log = message, status, errors, log


def invalid(key, reason):
    return Failure("Parameter verification failed.", 400, {key: reason})
